/* The command line. */
#ifndef FDM_OPTIONS_H
#define FDM_OPTIONS_H

#include "arguments.h"
#include "given_device.h"
#include "variant.h"

struct options {
    const char *model;     /* NULL for the example */
    const char *directory; /* NULL for the default */
    const struct variant *variant;
    device_api_t api;
    int ranks[AXES];      /* 0 where any number will do */
    int lanes;            /* 0 for the device's own */
    int checkpoint_steps; /* between two checkpoints; 0 for none */
    int last_step;        /* 0 for the model's */
    bool restarts, overwrites, only_checks, prints_example;
};

/* Rank 0 prints the help or the error. */
options_result_t options_parse(struct options *options, int argc, char **argv);

#endif
