/* Reading single arguments. A function that returns false has said what is wrong. */
#ifndef APPS_PROGRAM_ARGUMENTS_H
#define APPS_PROGRAM_ARGUMENTS_H

#include "device.h"

enum {
    EXIT_USAGE = 2
};

typedef enum {
    OPTIONS_RUN,
    OPTIONS_HELP,
    OPTIONS_BAD
} options_result_t;

/* All ranks read the same command line, so only one comments on it. */
bool speaks_for_all(void);

/* Collective. Gives every rank the verdict of rank 0. */
bool as_on_rank_0(bool verdict);

/* Returns false, for the caller to pass on. */
bool reject(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Collective. `problem` is NULL on a rank that has none. The first rank that has one prints it. */
bool no_rank_has(const char *problem);

/*
 * For the `problem`, '?' or ':', that getopt returned. `argument` is the last one that it finished,
 * which a short option may not be part of.
 */
bool reject_option(const char *short_options, int problem, const char *argument);

bool parse_count(const char *option, const char *text, int min, int max, int *count);
bool parse_either(const char *option, const char *text, const char *first, const char *second,
                  bool *is_second);
bool parse_accelerator(const char *text, device_kind_t *kind);

/* Finds an item of a list among the names, of which the NULL ones are not on offer. */
bool find_name(const char *what, const char *const *names, int count, const char *item,
               size_t length, int *found);

#endif
