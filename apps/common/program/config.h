/*
 * INI files: "[kind]" or "[kind label]", then "key = value", with comments after '#' or ';'.
 * Kinds and keys match as text_same_name() says. A file has at most 1 MiB, and a line 190 bytes
 * apart from its comment.
 *
 * Every rank holds the same contents, and so finds the same faults. The first one is kept, and
 * reading goes on with the fallbacks, so that a caller checks once, in config_finish(). Ask for
 * every key that a section may have: one that nobody asked for is a fault.
 */
#ifndef APPS_PROGRAM_CONFIG_H
#define APPS_PROGRAM_CONFIG_H

#include <stdbool.h>

typedef struct config config_t;
typedef struct config_section config_section_t;

/* Collective: rank 0 reads the file. One that cannot be read gives an empty config with a fault. */
config_t *config_load(const char *path);
/* For a text inside the program. `name` stands for the file in messages. */
config_t *config_parse(const char *name, const char *text);
void config_free(config_t *config);

bool config_is_sound(const config_t *config);
/* Rank 0 prints the fault, if there is one, as "file:line: cause". Returns whether there is none.
 */
bool config_finish(config_t *config);

/* The only section of its kind, or an empty one. */
config_section_t *config_section(config_t *config, const char *kind);
/* For a kind that may repeat: the one behind `previous`, which is NULL for the first. */
config_section_t *config_next(config_t *config, const char *kind, const config_section_t *previous);

/* Text lives as long as the config. The label is "" if there is none. */
const char *config_label(const config_section_t *section);
bool config_has(config_section_t *section, const char *key);
/* The same, but a missing key is a fault. */
bool config_require(config_section_t *section, const char *key);

/* Each gives `fallback` for a key that is missing or at fault. */
const char *config_text(config_section_t *section, const char *key, const char *fallback);
double config_number(config_section_t *section, const char *key, double min, double max,
                     double fallback);
long long config_integer(config_section_t *section, const char *key, long long min, long long max,
                         long long fallback);
/* From 0 to 1, or a percentage with '%'. */
double config_fraction(config_section_t *section, const char *key, double fallback);
bool config_flag(config_section_t *section, const char *key, bool fallback);
int config_choice(config_section_t *section, const char *key, const char *const *names, int count,
                  int fallback);

/* Numbers between commas or spaces. Returns how many there are: 0, or from `least` to `most`. */
int config_numbers(config_section_t *section, const char *key, int least, int most, double *values);

/* A file's name, taken from the config's own directory. NULL if missing; the caller frees it. */
char *config_path(config_section_t *section, const char *key);

/* At the key's line, or the section's if the key is NULL or missing. The first returns false. */
bool config_reject(config_section_t *section, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void config_warn(config_section_t *section, const char *key, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reads a fraction as config_fraction() does, for a value that has several parts. */
bool config_parse_fraction(const char *text, double *fraction);

#endif
