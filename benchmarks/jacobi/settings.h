/* The command line of accel_jacobi. */
#ifndef BENCHMARKS_JACOBI_SETTINGS_H
#define BENCHMARKS_JACOBI_SETTINGS_H

#include "arguments.h"
#include "form.h"

enum {
    FORM_COUNT = 7,
    MAX_TURNS = 1000
};

struct settings {
    device_kind_t kind;
    struct box grid;
    int ranks[AXES]; /* along each axis */
    int steps, warmup, repetitions;
    int subdomains;
    bool balance;
    bool validate;
    const struct form *forms[FORM_COUNT];
    int form_count;
};

/* Rank 0 prints the help or the error. */
options_result_t settings_parse(struct settings *settings, int argc, char **argv);

/* The form's place in settings->forms, or -1. */
int settings_find(const struct settings *settings, const struct form *form);

#endif
