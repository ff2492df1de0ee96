#include "output.h"

#include "text.h"

#include <csv.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>

static bool complain(const char *action, const char *path, int error)
{
    fprintf(stderr, "%s: cannot %s %s: %s\n", program_invocation_short_name, action, path,
            strerror(error));
    return false;
}

bool output_make_directory(const char *path)
{
    char *parents = text_format("%s", path);
    for (char *slash = strchr(parents, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(parents, 0777); /* if this fails and matters, so does the last one */
        *slash = '/';
    }
    free(parents);

    struct stat status;
    int error = mkdir(path, 0777) == 0 ? 0 : errno;
    if (stat(path, &status) == 0)
        error = S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    return error == 0 || complain("make the directory", path, error);
}

static void forget(output_t *output)
{
    if (output->lock >= 0)
        close(output->lock);
    free(output->path);
    free(output->partial_path);
    *output = (output_t){0};
}

static bool is_named(int descriptor, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && stat(path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

/* A file system without locks is taken on trust. */
static bool is_another_runs(const output_t *output)
{
    if (flock(output->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    return !is_named(output->lock, output->partial_path);
}

bool output_open(output_t *output, const char *directory, const char *name)
{
    *output = (output_t){.path = text_format("%s/%s", directory, name)};
    output->partial_path = text_format("%s.partial", output->path);
    output->lock = open(output->partial_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);

    if (output->lock >= 0 && is_another_runs(output))
        fprintf(stderr, "%s: another run is writing to %s; choose another directory\n",
                program_invocation_short_name, directory);
    else if (output->lock < 0 || !(output->file = fopen(output->partial_path, "wb")))
        complain("write", output->path, errno);
    else
        return true;
    forget(output);
    return false;
}

bool output_flush(output_t *output)
{
    errno = EIO; /* for an earlier write, if the last one succeeds */
    return (fflush(output->file) == 0 && !ferror(output->file)) ||
           complain("write", output->path, errno);
}

bool output_commit(output_t *output)
{
    bool is_whole = output_flush(output);
    bool is_closed = fclose(output->file) == 0;
    if (is_whole && (!is_closed || rename(output->partial_path, output->path) != 0))
        is_whole = complain("write", output->path, errno);
    if (!is_whole)
        unlink(output->partial_path);
    forget(output);
    return is_whole;
}

void output_discard(output_t *output)
{
    if (!output->file)
        return;
    fclose(output->file);
    unlink(output->partial_path);
    forget(output);
}

void output_csv_text(FILE *file, const char *text)
{
    double number = 0;
    if (text[0] != '\0' && strchr("=+-@\t\r", text[0]) && !text_to_number(text, &number)) {
        char *inert = text_format("'%s", text);
        csv_fwrite(file, inert, strlen(inert));
        free(inert);
    } else if (strpbrk(text, ",;\"\n\r\t")) {
        csv_fwrite(file, text, strlen(text));
    } else {
        fputs(text, file);
    }
}

static bool xml_allows(ucs4_t character)
{
    return (character >= ' ' && character != 0xFFFE && character != 0xFFFF) || character == '\t' ||
           character == '\n';
}

void output_xml_text(FILE *file, const char *text)
{
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        ucs4_t character = 0; /* U+FFFD for bytes that are not UTF-8 */
        length = (size_t) u8_mbtouc(&character, (const uint8_t *) text, left);

        if (!xml_allows(character))
            character = 0xFFFD;
        if (character > '~' || strchr("<>&\"'", (int) character))
            fprintf(file, "&#%u;", character);
        else
            fputc((int) character, file);
    }
}
