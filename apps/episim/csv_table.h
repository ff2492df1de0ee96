/*
 * The rows of a CSV file, by column name. The header may follow a title, the separator may be a
 * comma, semicolon, tab or bar, and blank rows, comments and repeated headers are passed over.
 */
#ifndef EPISIM_CSV_TABLE_H
#define EPISIM_CSV_TABLE_H

#include <stdbool.h>

enum {
    CSV_MAX_WANTED = 8,
    CSV_MAX_ALIASES = 4,
    CSV_MAX_FIELD_BYTES = 255
};

struct csv_column {
    const char *names[CSV_MAX_ALIASES];
    bool is_optional;
};

struct csv_row {
    const char *path;
    unsigned line;
    const char *fields[CSV_MAX_WANTED]; /* trimmed; "" only in an optional column */
};

/* Prints "path:line: cause", or leaves out a line of 0. Returns false. */
bool csv_complain(const char *path, unsigned line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Calls `take` for each row until it returns false. Whoever returns false has complained. */
bool csv_table_read(const char *path, const struct csv_column *columns, int column_count,
                    bool (*take)(const struct csv_row *row, void *state), void *state);

#endif
