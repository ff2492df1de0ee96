#include "directory.h"

#include "seismograms.h"
#include "snapshots.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool holds(const char *directory, const char *name)
{
    char *path = text_format("%s/%s", directory, name);
    bool exists = access(path, F_OK) == 0;
    free(path);
    return exists;
}

static FILE *open_seismograms(const char *directory)
{
    char *path = text_format("%s/" SEISMOGRAMS_CSV, directory);
    FILE *file = fopen(path, "r");
    free(path);
    return file;
}

/* Below the header, the file has a row for time 0 and one for each step. */
static long steps_recorded(const char *directory)
{
    FILE *file = open_seismograms(directory);
    long lines = 0;
    for (int byte; file && (byte = getc_unlocked(file)) != EOF;)
        lines += byte == '\n';
    if (file)
        fclose(file);
    return lines - 2;
}

bool directory_loses_nothing(const char *directory, int last_step)
{
    long recorded = speaks_for_all() ? steps_recorded(directory) : 0;
    if (recorded > last_step)
        reject("%s holds seismograms up to step %ld, and this run would cut them at %d: "
               "restart from a copy of the checkpoint in another --output",
               directory, recorded, last_step);
    return as_on_rank_0(recorded <= last_step);
}

static bool is_unused(const char *directory)
{
    if (holds(directory, CHECKPOINT_NAME))
        return reject("%s holds a checkpoint: give --restart, --overwrite or another --output",
                      directory);
    if (holds(directory, SEISMOGRAMS_CSV) || holds(directory, SNAPSHOTS_COLLECTION))
        return reject("%s holds results: give --overwrite or another --output", directory);
    return true;
}

/* The CSV file's header with a comma at its end, for the caller to free. */
static char *read_columns(const char *directory)
{
    FILE *file = open_seismograms(directory);
    char *line = NULL;
    size_t capacity = 0;
    bool is_read = file && getline(&line, &capacity, file) > 0;
    char *columns = text_format("%s,", is_read ? text_trim(line) : "");
    free(line);
    if (file)
        fclose(file);
    return columns;
}

/* A SAC file that is no column of the CSV file may be the user's recorded data. */
static bool is_result(const char *name, const char *columns)
{
    static const char *const patterns[] = {CHECKPOINT_NAME, SEISMOGRAMS_CSV, SEISMOGRAMS_PLOT,
                                           SNAPSHOTS_COLLECTION, SNAPSHOT_PATTERN};
    for (size_t i = 0; i < sizeof(patterns) / sizeof(*patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    if (fnmatch("*.sac", name, 0) != 0)
        return false;

    char *column = text_format(",%.*s,", (int) (strlen(name) - strlen(".sac")), name);
    bool is_listed = strstr(columns, column) != NULL;
    free(column);
    return is_listed;
}

static bool remove_results(const char *directory)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return reject("cannot list %s: %s", directory, strerror(errno));

    char *columns = read_columns(directory);
    bool is_removed = true;
    for (const struct dirent *entry; is_removed && (entry = readdir(listing));) {
        if (is_result(entry->d_name, columns) && unlinkat(dirfd(listing), entry->d_name, 0) != 0)
            is_removed =
                reject("cannot remove %s/%s: %s", directory, entry->d_name, strerror(errno));
    }
    free(columns);
    closedir(listing);
    return is_removed;
}

/* The claim also finds out now, not after the run, that nothing can be written. */
static bool claim_on_rank_0(output_t *claim, const struct options *options)
{
    const char *directory = options->directory;
    if (options->restarts && !holds(directory, CHECKPOINT_NAME))
        return reject("there is no checkpoint in %s to restart from", directory);
    if (!output_make_directory(directory) || !output_open(claim, directory, "run"))
        return false;
    return options->restarts ||
           (options->overwrites ? remove_results(directory) : is_unused(directory));
}

bool directory_claim(output_t *claim, const struct options *options)
{
    *claim = (output_t){0};
    return as_on_rank_0(speaks_for_all() && claim_on_rank_0(claim, options));
}
