/* Finding sections and keys, and reading their values. */
#include "arguments.h"
#include "config_contents.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MESSAGE_SIZE = 768
};

config_section_t *config_next(config_t *config, const char *kind, const config_section_t *previous)
{
    config_section_t *section =
        previous ? STAILQ_NEXT(previous, link) : STAILQ_FIRST(&config->sections);
    while (section && !(section->line > 0 && text_same_name(section->kind, kind)))
        section = STAILQ_NEXT(section, link);
    if (section)
        section->is_known = true;
    return section;
}

config_section_t *config_section(config_t *config, const char *kind)
{
    config_section_t *section = config_next(config, kind, NULL);
    if (!section)
        return config_add_section(config, kind, "", 0);

    const config_section_t *second = config_next(config, kind, section);
    if (second)
        config_fault_at(config, second->line, "[%s] was already given on line %d", kind,
                        section->line);
    return section;
}

const char *config_label(const config_section_t *section)
{
    return section->label;
}

static int line_of(const config_section_t *section, const char *key)
{
    const struct config_entry *entry = key ? config_find_entry(section, key) : NULL;
    return entry ? entry->line : section->line;
}

bool config_reject(config_section_t *section, const char *key, const char *format, ...)
{
    char cause[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);

    config_fault_at(section->config, line_of(section, key), "%s", cause);
    return false;
}

void config_warn(config_section_t *section, const char *key, const char *format, ...)
{
    char cause[MESSAGE_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof(cause), format, args);
    va_end(args);

    if (speaks_for_all() && !section->config->fault)
        fprintf(stderr, "%s:%d: warning: %s\n", section->config->name, line_of(section, key),
                cause);
}

const char *config_text(config_section_t *section, const char *key, const char *fallback)
{
    struct config_entry *entry = config_find_entry(section, key);
    if (!entry)
        return fallback;

    entry->is_known = true;
    if (entry->value[0] != '\0')
        return entry->value;
    config_reject(section, key, "%s has no value", key);
    return fallback;
}

bool config_has(config_section_t *section, const char *key)
{
    return config_text(section, key, NULL) != NULL;
}

bool config_require(config_section_t *section, const char *key)
{
    if (config_has(section, key))
        return true;
    if (!section->config->fault)
        section->config->incomplete = section;
    if (section->line == 0)
        return config_reject(section, NULL, "there is no [%s], with '%s'", section->kind, key);
    return config_reject(section, NULL, "[%s] needs '%s'", section->kind, key);
}

static const char *hint_for(const char *number)
{
    return strchr(number, ',') ? " (decimals follow a point, and thousands are not marked)" : "";
}

double config_number(config_section_t *section, const char *key, double min, double max,
                     double fallback)
{
    const char *text = config_text(section, key, NULL);
    double value = 0;
    if (!text)
        return fallback;
    if (text_to_number(text, &value) && value >= min && value <= max)
        return value;
    config_reject(section, key, "%s must be a number from %g to %g, not '%s'%s", key, min, max,
                  text, hint_for(text));
    return fallback;
}

/* "5.7e6" and "20.0" are whole, but "20.000" may mean twenty thousand. */
static bool may_mark_thousands(const char *number)
{
    const char *point = strchr(number, '.');
    return point && strlen(point) == strlen(".000") && !strpbrk(point, "eE");
}

long long config_integer(config_section_t *section, const char *key, long long min, long long max,
                         long long fallback)
{
    const char *text = config_text(section, key, NULL);
    double value = 0;
    if (!text)
        return fallback;
    if (text_to_number(text, &value) && value == floor(value) && !may_mark_thousands(text) &&
        fabs(value) < 0x1p53 && (long long) value >= min && (long long) value <= max)
        return (long long) value;
    config_reject(section, key, "%s must be a whole number from %lld to %lld, not '%s'%s", key, min,
                  max, text, strpbrk(text, ".,") ? " (write digits only)" : "");
    return fallback;
}

/* Dividing by 100 would round twice, and 1.1% would then differ from 0.011. */
bool config_parse_fraction(const char *text, double *fraction)
{
    int digits = (int) strcspn(text, " %");
    bool is_percentage = strcmp(text + digits + strspn(text + digits, " "), "%") == 0;
    char *number = is_percentage ? text_format("%.*se-2", digits, text) : text_format("%s", text);

    bool is_number = text_to_number(number, fraction);
    free(number);
    return is_number && *fraction >= 0 && *fraction <= 1;
}

double config_fraction(config_section_t *section, const char *key, double fallback)
{
    const char *text = config_text(section, key, NULL);
    double value = 0;
    if (!text)
        return fallback;
    if (config_parse_fraction(text, &value))
        return value;
    config_reject(section, key, "%s must be from 0 to 1, or from 0%% to 100%%, not '%s'%s", key,
                  text, hint_for(text));
    return fallback;
}

static int index_of(const char *text, const char *const *names, int count)
{
    for (int i = 0; i < count; i++) {
        if (text_same_name(text, names[i]))
            return i;
    }
    return -1;
}

int config_choice(config_section_t *section, const char *key, const char *const *names, int count,
                  int fallback)
{
    const char *text = config_text(section, key, NULL);
    int choice = text ? index_of(text, names, count) : fallback;
    if (!text || choice >= 0)
        return choice;

    char offered[MESSAGE_SIZE / 2] = "";
    for (int i = 0; i < count; i++) {
        size_t used = strlen(offered);
        snprintf(offered + used, sizeof(offered) - used, "%s%s", i ? ", " : "", names[i]);
    }
    config_reject(section, key, "%s must be one of %s, not '%s'", key, offered, text);
    return fallback;
}

bool config_flag(config_section_t *section, const char *key, bool fallback)
{
    static const char *const names[] = {"no", "yes", "false", "true", "off", "on", "0", "1"};
    return config_choice(section, key, names, sizeof(names) / sizeof(*names), fallback) % 2;
}

/* In "1,200 700" the comma may mark thousands or decimals. */
static bool mixes_separators(const char *numbers)
{
    bool has_bare_comma = false;
    for (const char *comma = strchr(numbers, ','); comma; comma = strchr(comma + 1, ','))
        has_bare_comma |= comma > numbers && isdigit((unsigned char) comma[-1]) &&
                          isdigit((unsigned char) comma[1]);
    return has_bare_comma && strpbrk(numbers, " \t");
}

int config_numbers(config_section_t *section, const char *key, int least, int most, double *values)
{
    const char *text = config_text(section, key, NULL);
    if (!text)
        return 0;
    if (mixes_separators(text)) {
        config_reject(section, key, "%s has a comma within a number: '%s'%s", key, text,
                      hint_for(text));
        return 0;
    }

    char *copy = text_format("%s", text);
    char *rest = NULL;
    const char *item = strtok_r(copy, ", \t", &rest);
    int count = 0;
    for (; item && count < most && text_to_number(item, &values[count]); count++)
        item = strtok_r(NULL, ", \t", &rest);
    bool is_whole = !item && count >= least;
    free(copy);

    if (is_whole)
        return count;
    if (least == most)
        config_reject(section, key, "%s must be %d numbers, not '%s'", key, most, text);
    else
        config_reject(section, key, "%s must be %d to %d numbers, not '%s'", key, least, most,
                      text);
    return 0;
}

char *config_path(config_section_t *section, const char *key)
{
    const char *path = config_text(section, key, NULL);
    if (!path)
        return NULL;

    const char *own = section->config->name;
    const char *slash = strrchr(own, '/');
    int directory_length = slash && path[0] != '/' ? (int) (slash + 1 - own) : 0;
    return text_format("%.*s%s", directory_length, own, path);
}

bool config_is_sound(const config_t *config)
{
    return !config->fault;
}

static void reject_unknown(config_t *config, const config_section_t *section)
{
    if (!section->is_known && section->line > 0)
        config_fault_at(config, section->line, "there is no such section as [%s]", section->kind);

    const struct config_entry *entry = NULL;
    STAILQ_FOREACH (entry, &section->entries, link) {
        if (!entry->is_known)
            config_fault_at(config, entry->line, "[%s] takes no '%s' here", section->kind,
                            entry->key);
    }
}

/* A misspelt name is the likelier cause of a missing one, so it is mentioned too. */
static char *find_misspelling(config_t *config)
{
    char *first = config->fault;
    config->fault = NULL;
    reject_unknown(config, config->incomplete);

    char *second = config->fault;
    config->fault = first;
    return second;
}

bool config_finish(config_t *config)
{
    const config_section_t *section = NULL;
    STAILQ_FOREACH (section, &config->sections, link)
        reject_unknown(config, section);
    if (!config->fault)
        return true;

    char *misspelling = config->incomplete ? find_misspelling(config) : NULL;
    if (speaks_for_all()) {
        fprintf(stderr, "%s\n", config->fault);
        if (misspelling)
            fprintf(stderr, "%s\n", misspelling);
    }
    free(misspelling);
    return false;
}
