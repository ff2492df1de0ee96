/* The loop over days. */
#ifndef EPISIM_SIMULATION_H
#define EPISIM_SIMULATION_H

#include "results.h"

/* Collective. Prints progress and then the times. If it returns false, it has said why. */
bool simulate(const struct options *options, struct scenario *scenario, struct residents *residents,
              device_t *device, struct results *results);

#endif
