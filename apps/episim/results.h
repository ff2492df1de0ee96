/* The files that a run leaves: the daily curve, its plot, and the infection graph. */
#ifndef EPISIM_RESULTS_H
#define EPISIM_RESULTS_H

#include "health.h"
#include "output.h"

enum {
    RESULT_GRAPH,
    RESULT_CURVE,
    RESULT_PLOT,
    RESULT_COUNT
};

struct results {
    const struct scenario *scenario;
    const struct population *population;
    /* On rank 0. */
    output_t outputs[RESULT_COUNT];
    struct census *days;
    struct infection_list gathered;
};

/*
 * All are collective. One that returns false has said why. The files of an earlier run stay until
 * results_close() replaces them.
 */
bool results_open(struct results *results, const char *directory, const struct scenario *scenario,
                  const struct population *population);
/* `infections` are each rank's residents'. On day 0 there are none, and it is NULL. */
bool results_add_day(struct results *results, uint32_t day, const struct census *census,
                     const struct infection_list *infections);
bool results_close(struct results *results, bool is_complete);

#endif
