/* What is simulated: the scenario file, less what the command line overrides. */
#ifndef EPISIM_SCENARIO_H
#define EPISIM_SCENARIO_H

#include "options.h"
#include "policy.h"

struct scenario {
    config_t *config;
    config_t *example; /* the source of the states, if the scenario has none */

    const char *title;
    uint32_t days;
    uint32_t seed;

    char *visits_path; /* NULL if the population is generated */
    uint32_t persons;
    uint32_t population_seed;
    uint32_t room_size;

    struct disease disease;
    struct policy policy;

    /* Set by scenario_meet(), in ascending order. */
    uint32_t *index_cases;
    uint32_t index_case_count;
};

/* The scenario that runs when none is named. */
const char *scenario_example_text(void);

/* These two are collective. If they return false, rank 0 has said why. */
bool scenario_load(struct scenario *scenario, const struct options *options);
/* Finds the persons and kinds that the scenario names in rank 0's population. */
bool scenario_meet(struct scenario *scenario, const struct population *population);

void scenario_free(struct scenario *scenario);

#endif
