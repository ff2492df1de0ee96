/* From a file to its sections and entries. inih splits the lines that next_line() has cleaned. */
#include "arguments.h"
#include "config_contents.h"
#include "fatal.h"
#include "text.h"

#include <ctype.h>
#include <ini.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_FILE_BYTES = 1 << 20,
    MAX_LINE_BYTES = 190, /* inih's buffer has 200 */
    MAX_SECTION_ENTRIES = 256
};

struct parser {
    config_t *config;
    char *rest;
    int line;
    config_section_t *section;
    int entry_count;
    const char *entry_text; /* the line that inih has yet to hand back as an entry */
};

void config_fault_at(config_t *config, int line, const char *format, ...)
{
    if (config->fault)
        return;

    char cause[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);
    config->fault = line > 0 ? text_format("%s:%d: %s", config->name, line, cause)
                             : text_format("%s: %s", config->name, cause);
}

config_section_t *config_add_section(config_t *config, const char *kind, const char *label,
                                     int line)
{
    config_section_t *section = calloc_or_die(1, sizeof(*section));
    *section = (config_section_t){.config = config,
                                  .kind = text_format("%s", kind),
                                  .label = text_format("%s", label),
                                  .line = line};
    STAILQ_INIT(&section->entries);
    STAILQ_INSERT_TAIL(&config->sections, section, link);
    return section;
}

struct config_entry *config_find_entry(const config_section_t *section, const char *key)
{
    struct config_entry *entry = NULL;
    STAILQ_FOREACH (entry, &section->entries, link) {
        if (text_same_name(entry->key, key))
            break;
    }
    return entry;
}

/* A comment starts a line or follows a space, outside double quotes. */
static void cut_comment(char *line)
{
    bool is_quoted = false;
    for (char *at = line; *at; at++) {
        is_quoted ^= *at == '"';
        if (!is_quoted && strchr("#;", *at) && (at == line || isspace((unsigned char) at[-1]))) {
            *at = '\0';
            return;
        }
    }
}

/* inih would neither report a section without keys, nor tell two of one name apart. */
static void open_section(struct parser *parser, char *line)
{
    char *close = strrchr(line, ']');
    if (!close || (close[1] != '\0' && !strchr("#;", close[1]))) {
        config_fault_at(parser->config, parser->line, "a section's line must end with ']'");
        return;
    }
    *close = '\0';

    char *label = text_trim(line + 1);
    const char *kind = strsep(&label, " \t:");
    parser->section =
        config_add_section(parser->config, kind, label ? text_unquote(label) : "", parser->line);
    parser->entry_count = 0;
}

static char *next_line(char *buffer, int size, void *state)
{
    struct parser *parser = state;
    if (parser->entry_text)
        config_fault_at(parser->config, parser->line, "expected 'key = value' or '[section]'");

    while (parser->rest && !parser->config->fault) {
        char *line = strsep(&parser->rest, "\n");
        parser->line++;
        cut_comment(line);
        line = text_trim(line);

        if (strlen(line) > MAX_LINE_BYTES) {
            config_fault_at(parser->config, parser->line,
                            "the line is longer than the limit of %d bytes", MAX_LINE_BYTES);
        } else if (line[0] == '[') {
            open_section(parser, line);
        } else if (line[0] != '\0') {
            parser->entry_text = line;
            snprintf(buffer, (size_t) size, "%s\n", line);
            return buffer;
        }
    }
    return NULL;
}

static bool has_room_for(const struct parser *parser, const char *key)
{
    const struct config_entry *earlier =
        parser->section ? config_find_entry(parser->section, key) : NULL;

    if (!parser->section)
        config_fault_at(parser->config, parser->line, "'%s' comes before any [section]", key);
    else if (earlier)
        config_fault_at(parser->config, parser->line, "'%s' was already given on line %d", key,
                        earlier->line);
    else if (parser->entry_count == MAX_SECTION_ENTRIES)
        config_fault_at(parser->config, parser->line, "a section may have at most %d keys",
                        MAX_SECTION_ENTRIES);
    return !parser->config->fault;
}

static char *unquoted_copy(const char *text)
{
    char *scratch = text_format("%s", text);
    char *copy = text_format("%s", text_unquote(scratch));
    free(scratch);
    return copy;
}

static int add_entry(void *state, const char *section, const char *key, const char *value)
{
    (void) section;
    struct parser *parser = state;
    /* inih cuts a value at " ;", even within quotes. */
    value = strpbrk(parser->entry_text, "=:") + 1;
    parser->entry_text = NULL;

    char *plain_key = unquoted_copy(key);
    if (!has_room_for(parser, plain_key)) {
        free(plain_key);
        return 0;
    }
    struct config_entry *entry = calloc_or_die(1, sizeof(*entry));
    *entry = (struct config_entry){
        .key = plain_key, .value = unquoted_copy(value), .line = parser->line};
    STAILQ_INSERT_TAIL(&parser->section->entries, entry, link);
    parser->entry_count++;
    return 1;
}

config_t *config_parse(const char *name, const char *text)
{
    config_t *config = calloc_or_die(1, sizeof(*config));
    config->name = text_format("%s", name);
    STAILQ_INIT(&config->sections);

    char *copy = text_format("%s", text);
    struct parser parser = {.config = config, .rest = copy};
    ini_parse_stream(next_line, &parser, add_entry, &parser);
    free(copy);
    return config;
}

config_t *config_load(const char *path)
{
    text_t text = {0};
    const char *reason = speaks_for_all() ? text_load(path, MAX_FILE_BYTES, &text) : NULL;

    int size = reason ? -1 : (int) text.size;
    MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (size < 0) {
        config_t *config = config_parse(path, "");
        config_fault_at(config, 0, "%s", reason ? reason : "rank 0 cannot read it");
        return config;
    }

    if (!text.bytes)
        text.bytes = calloc_or_die((size_t) size + 1, 1);
    MPI_Bcast(text.bytes, size, MPI_CHAR, 0, MPI_COMM_WORLD);
    config_t *config = config_parse(path, text.bytes);
    if (text_trim(text.bytes)[0] == '\0')
        config_fault_at(config, 0, "the file is empty");
    free(text.bytes);
    return config;
}

static void free_section(config_section_t *section)
{
    for (struct config_entry *entry = STAILQ_FIRST(&section->entries), *next; entry; entry = next) {
        next = STAILQ_NEXT(entry, link);
        free(entry->key);
        free(entry->value);
        free(entry);
    }
    free(section->kind);
    free(section->label);
    free(section);
}

void config_free(config_t *config)
{
    for (config_section_t *section = STAILQ_FIRST(&config->sections), *next; section;
         section = next) {
        next = STAILQ_NEXT(section, link);
        free_section(section);
    }
    free(config->name);
    free(config->fault);
    free(config);
}
