/* Text as people save and type it. */
#ifndef APPS_PROGRAM_TEXT_H
#define APPS_PROGRAM_TEXT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *bytes; /* from malloc, and ended by a 0 that `size` does not count */
    size_t size;
} text_t;

/*
 * Reads a file of at most `limit` bytes, so that what looks the same is the same: UTF-16 with a
 * byte-order mark becomes UTF-8 without one, accents are composed, no-break spaces become spaces,
 * and every line end "\n". Other encodings stay as they are. Returns why that failed, or NULL.
 */
const char *text_load(const char *path, size_t limit, text_t *text);

/* Cuts spaces from both ends, in place. */
char *text_trim(char *text);

/* The same, and then a pair of quotes around all of it. */
char *text_unquote(char *text);

/* Whether two names differ only in case, spaces, '-' and '_'. */
bool text_same_name(const char *first, const char *second);

/* A finite decimal number that is the whole of `text`. */
bool text_to_number(const char *text, double *value);

/* Like asprintf, but it ends the job if memory has run out. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
