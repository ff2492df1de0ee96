#include "text.h"

#include "fatal.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unicase.h>
#include <uninorm.h>
#include <unistr.h>

static const char *too_large(size_t limit)
{
    static char reason[64];
    snprintf(reason, sizeof(reason), "the file is larger than the limit of %zu MiB", limit >> 20);
    return reason;
}

/* A pipe has no size, so the buffer may have to grow. */
static const char *read_all(FILE *file, size_t limit, text_t *text)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return strerror(errno);
    if ((size_t) status.st_size > limit)
        return too_large(limit);

    for (size_t capacity = (size_t) status.st_size + BUFSIZ; !feof(file); capacity *= 2) {
        text->bytes = realloc_or_die(text->bytes, capacity + 1, 1);
        text->size += fread(text->bytes + text->size, 1, capacity - text->size, file);
        text->bytes[text->size] = '\0';
        if (ferror(file))
            return strerror(errno);
        if (text->size > limit)
            return too_large(limit);
    }
    return NULL;
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *convert_utf16(text_t *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == (iconv_t) -1)
        return "this system cannot read UTF-16; save the file as UTF-8";

    size_t room = text->size / 2 * 3;
    char *converted = calloc_or_die(room + 1, 1);
    char *from = text->bytes;
    char *to = converted;
    size_t result = iconv(converter, &from, &text->size, &to, &room);
    iconv_close(converter);
    free(text->bytes);
    *text = (text_t){converted, (size_t) (to - converted)};
    return result == (size_t) -1 ? "the file starts as UTF-16, but is damaged" : NULL;
}

/* Joined files have a mark at the start of each part. Spreadsheets put the narrow space in times.
 */
static const struct {
    const char *from;
    const char *to;
} replacements[] = {{"\xEF\xBB\xBF", ""}, {"\xC2\xA0", " "}, {"\xE2\x80\xAF", " "},
                    {"\r\r\n", "\n"},     {"\r\n", "\n"},    {"\r", "\n"}};

/* Returns whether the text is all ASCII. */
static bool replace_invisibles(text_t *text)
{
    const size_t count = sizeof(replacements) / sizeof(*replacements);
    bool is_ascii = true;
    char *to = text->bytes;

    for (const char *from = text->bytes; *from;) {
        size_t i = isascii(*from) && *from != '\r' ? count : 0;
        while (i < count && !starts_with(from, replacements[i].from))
            i++;
        if (i < count) {
            to = mempcpy(to, replacements[i].to, strlen(replacements[i].to));
            from += strlen(replacements[i].from);
        } else {
            is_ascii = is_ascii && isascii(*from);
            *to++ = *from++;
        }
    }
    *to = '\0';
    text->size = (size_t) (to - text->bytes);
    return is_ascii;
}

static void compose_accents(text_t *text)
{
    const uint8_t *bytes = (const uint8_t *) text->bytes;
    if (u8_check(bytes, text->size) != NULL)
        return;

    size_t size = 0;
    uint8_t *composed = u8_normalize(UNINORM_NFC, bytes, text->size + 1, NULL, &size);
    if (!composed)
        fatal("out of memory");
    free(text->bytes);
    *text = (text_t){(char *) composed, size - 1};
}

static const char *decode(text_t *text)
{
    if (starts_with(text->bytes, "\xFF\xFE") || starts_with(text->bytes, "\xFE\xFF")) {
        const char *reason = convert_utf16(text);
        if (reason)
            return reason;
    }
    if (memchr(text->bytes, '\0', text->size))
        return "this is not a text file; save it as plain text or CSV, in UTF-8";
    if (!replace_invisibles(text))
        compose_accents(text);
    return NULL;
}

const char *text_load(const char *path, size_t limit, text_t *text)
{
    *text = (text_t){0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return strerror(errno);

    text->bytes = calloc_or_die(1, 1);
    const char *reason = read_all(file, limit, text);
    fclose(file);
    if (!reason)
        reason = decode(text);
    if (reason) {
        free(text->bytes);
        *text = (text_t){0};
    }
    return reason;
}

char *text_trim(char *text)
{
    while (isspace((unsigned char) *text))
        text++;

    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char) text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *text_unquote(char *text)
{
    text = text_trim(text);
    char *close = text[0] == '"' || text[0] == '\'' ? strchr(text + 1, text[0]) : NULL;
    if (!close || close[1] != '\0')
        return text;
    *close = '\0';
    return text + 1;
}

/* The next one that counts, in lower case. A byte that is not UTF-8 equals only itself. */
static long take_character(const char **text)
{
    *text += strspn(*text, " \t\n-_");
    if (isascii(**text))
        return tolower(*(*text)++);

    ucs4_t character = 0;
    int length = u8_strmbtouc(&character, (const uint8_t *) *text);
    if (length < 0)
        return -(unsigned char) *(*text)++;
    *text += length;
    return uc_tolower(uc_toupper(character));
}

bool text_same_name(const char *first, const char *second)
{
    for (long character; (character = take_character(&first)) == take_character(&second);) {
        if (character == '\0')
            return true;
    }
    return false;
}

bool text_to_number(const char *text, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*value) && !strpbrk(text, "xX");
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        fatal("out of memory");
    return text;
}
