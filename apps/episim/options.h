/* The command line. */
#ifndef EPISIM_OPTIONS_H
#define EPISIM_OPTIONS_H

#include "arguments.h"
#include "given_device.h"

enum partition {
    PARTITION_DEVICE,
    PARTITION_CPU
};

struct options {
    const char *scenario_path; /* NULL for the example */
    const char *output_directory;
    bool writes_visits;

    /* These override the scenario, unless they are NULL or 0, or for the seed negative. */
    const char *visits_path;
    int persons;
    int days;
    int seed;

    /* No result depends on these. */
    device_api_t api;
    const struct movement *movement;
    bool is_cooperative;
    enum partition partition;
    int cpu_rooms; /* 0 to find it by timing */
    int fragment_visits;
};

options_result_t options_parse(struct options *options, int argc, char **argv);

#endif
