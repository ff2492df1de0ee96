#include "csv_table.h"

#include "text.h"

#include <csv.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_BYTES ((size_t) 2 << 30)

enum {
    MAX_LINES_TO_HEADER = 100,
    MAX_IGNORED_BYTES = 200,
    ABSENT = -1
};

/* Where the wanted columns are. */
struct header {
    unsigned char separator;
    int width;
    int places[CSV_MAX_WANTED];
    int required_found;
    int repeated;                    /* a wanted column that has two places, or ABSENT */
    char ignored[MAX_IGNORED_BYTES]; /* the other columns' names */
};

struct reader {
    const struct csv_column *columns;
    int column_count;
    struct header header;

    bool (*take)(const struct csv_row *row, void *state);
    void *state;
    bool has_failed;

    /* The row so far. */
    struct csv_row row;
    char fields[CSV_MAX_WANTED][CSV_MAX_FIELD_BYTES + 1];
    int field_count;
    int filled_width;     /* up to the last field that is not empty */
    const char *row_text; /* NULL between rows */
};

bool csv_complain(const char *path, unsigned line, const char *format, ...)
{
    char cause[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);

    if (line > 0)
        fprintf(stderr, "%s:%u: %s\n", path, line, cause);
    else
        fprintf(stderr, "%s: %s\n", path, cause);
    return false;
}

static bool is_name_of(const struct csv_column *column, const char *text)
{
    for (int i = 0; i < CSV_MAX_ALIASES && column->names[i]; i++) {
        if (text_same_name(column->names[i], text))
            return true;
    }
    return false;
}

static void add_heading(void *field, size_t size, void *state)
{
    struct reader *reader = state;
    struct header *header = &reader->header;
    const char *text = size > 0 ? text_trim(field) : "";
    bool is_ignored = text[0] != '\0';

    for (int i = 0; i < reader->column_count; i++) {
        if (!is_name_of(&reader->columns[i], text))
            continue;
        is_ignored = false;
        if (header->places[i] != ABSENT)
            header->repeated = i;
        else
            header->required_found += !reader->columns[i].is_optional;
        header->places[i] = header->width;
    }
    size_t used = strlen(header->ignored);
    if (is_ignored)
        snprintf(header->ignored + used, sizeof(header->ignored) - used, " '%s'", text);
    header->width++;
}

static void try_as_header(struct reader *reader, const char *line, unsigned char separator)
{
    reader->header = (struct header){.separator = separator, .repeated = ABSENT};
    for (int i = 0; i < reader->column_count; i++)
        reader->header.places[i] = ABSENT;

    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    csv_set_delim(&parser, separator);
    csv_parse(&parser, line, strcspn(line, "\n"), add_heading, NULL, reader);
    csv_fini(&parser, add_heading, NULL, reader);
    csv_free(&parser);
}

static const char *first_missing(const struct reader *reader)
{
    for (int i = 0; i < reader->column_count; i++) {
        if (!reader->columns[i].is_optional && reader->header.places[i] == ABSENT)
            return reader->columns[i].names[0];
    }
    return NULL;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

/* "#7" may be somebody's name, but not "# 7". */
static bool is_comment(const char *line)
{
    return line[0] == '#' && strchr(" \t\n", line[1]);
}

static bool header_is_sound(const struct reader *reader)
{
    const struct header *header = &reader->header;
    const struct csv_row *row = &reader->row;

    if (first_missing(reader))
        return csv_complain(row->path, row->line, "the header has no column '%s'",
                            first_missing(reader));
    if (header->repeated != ABSENT)
        return csv_complain(row->path, row->line, "the header has two columns for '%s'",
                            reader->columns[header->repeated].names[0]);

    /* An optional column may be there under a name that is not known. */
    for (int i = 0; i < reader->column_count && header->ignored[0]; i++) {
        if (header->places[i] == ABSENT)
            csv_complain(row->path, row->line,
                         "warning: there is no column '%s', and these are ignored:%s",
                         reader->columns[i].names[0], header->ignored);
    }
    return true;
}

/* The header is the line that names most of the columns. Returns the text behind it, or NULL. */
static const char *find_header(struct reader *reader, const char *text)
{
    struct header best = {0};
    const char *rest = NULL;

    for (unsigned line = 1; line <= MAX_LINES_TO_HEADER && *text; line++, text = next_line(text)) {
        for (const char *separator = ",;\t|"; *separator && !is_comment(text); separator++) {
            try_as_header(reader, text, *separator);
            if (reader->header.required_found > best.required_found) {
                best = reader->header;
                reader->row.line = line;
                rest = next_line(text);
            }
        }
    }
    reader->header = best;

    if (!rest)
        csv_complain(reader->row.path, 0,
                     "there is no header with a column '%s' in the first %d lines",
                     reader->columns[0].names[0], MAX_LINES_TO_HEADER);
    return rest && header_is_sound(reader) ? rest : NULL;
}

static void add_field(void *field, size_t size, void *state)
{
    struct reader *reader = state;
    const char *text = size > 0 ? text_trim(field) : "";
    const size_t length = strlen(text);
    const int place = reader->field_count++;
    if (length == 0 || reader->has_failed)
        return;

    reader->filled_width = place + 1;
    for (int i = 0; i < reader->column_count; i++) {
        if (reader->header.places[i] != place)
            continue;
        if (length <= CSV_MAX_FIELD_BYTES)
            memcpy(reader->fields[i], text, length + 1);
        else
            reader->has_failed = !csv_complain(reader->row.path, reader->row.line,
                                               "the %s is longer than the limit of %d bytes",
                                               reader->columns[i].names[0], CSV_MAX_FIELD_BYTES);
    }
}

static bool repeats_header(const struct reader *reader)
{
    for (int i = 0; i < reader->column_count; i++) {
        if (!reader->columns[i].is_optional && !is_name_of(&reader->columns[i], reader->fields[i]))
            return false;
    }
    return true;
}

static bool pass_row_on(struct reader *reader)
{
    const struct csv_row *row = &reader->row;
    if (reader->filled_width == 0)
        return true;
    /* Joined files may differ in their optional columns. */
    if (repeats_header(reader)) {
        try_as_header(reader, reader->row_text, reader->header.separator);
        return header_is_sound(reader);
    }
    if (reader->filled_width > reader->header.width)
        return csv_complain(row->path, row->line,
                            "the row has %d fields, and the header %d; quote a field that holds "
                            "the separator",
                            reader->filled_width, reader->header.width);

    for (int i = 0; i < reader->column_count; i++) {
        if (!reader->columns[i].is_optional && row->fields[i][0] == '\0')
            return csv_complain(row->path, row->line, "the row has no %s",
                                reader->columns[i].names[0]);
    }
    return reader->take(row, reader->state);
}

static void end_row(int terminator, void *state)
{
    (void) terminator;
    struct reader *reader = state;
    reader->has_failed = reader->has_failed || !pass_row_on(reader);
    reader->field_count = reader->filled_width = 0;
    reader->row_text = NULL;
    for (int i = 0; i < reader->column_count; i++)
        reader->fields[i][0] = '\0';
}

/* libcsv counts no lines, so it gets one at a time. */
static bool read_rows(struct reader *reader, const char *text)
{
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL | CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, reader->header.separator);
    csv_set_blk_size(&parser, 1 << 20);

    unsigned line = reader->row.line + 1;
    for (const char *end; *text && !reader->has_failed && !csv_error(&parser); text = end, line++) {
        end = next_line(text);
        if (!reader->row_text) {
            if (is_comment(text))
                continue;
            reader->row.line = line;
            reader->row_text = text;
        }
        csv_parse(&parser, text, (size_t) (end - text), add_field, end_row, reader);
    }
    if (!reader->has_failed &&
        (csv_error(&parser) || csv_fini(&parser, add_field, end_row, reader)))
        reader->has_failed = !csv_complain(
            reader->row.path, reader->row.line, "%s",
            csv_error(&parser) == CSV_EPARSE
                ? "a quotation mark is not closed, or stands within a field without being doubled"
                : csv_strerror(csv_error(&parser)));
    csv_free(&parser);
    return !reader->has_failed;
}

bool csv_table_read(const char *path, const struct csv_column *columns, int column_count,
                    bool (*take)(const struct csv_row *row, void *state), void *state)
{
    text_t text;
    const char *reason = text_load(path, MAX_FILE_BYTES, &text);
    if (reason)
        return csv_complain(path, 0, "%s", reason);

    struct reader reader = {.columns = columns,
                            .column_count = column_count,
                            .take = take,
                            .state = state,
                            .row.path = path};
    for (int i = 0; i < column_count; i++)
        reader.row.fields[i] = reader.fields[i];

    const char *rows = find_header(&reader, text.bytes);
    bool is_read = rows && read_rows(&reader, rows);
    free(text.bytes);
    return is_read;
}
