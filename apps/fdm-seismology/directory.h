/* The directory of a run's results: who may write there, and what becomes of earlier ones. */
#ifndef FDM_DIRECTORY_H
#define FDM_DIRECTORY_H

#include "options.h"
#include "output.h"

#define CHECKPOINT_NAME "checkpoint"

/* Both are collective, and say why they fail. */

/*
 * Makes the directory ready, unless that would lose results. No other run can claim it until
 * output_discard(claim), which any outcome allows.
 */
bool directory_claim(output_t *claim, const struct options *options);

/* Whether seismograms up to `last_step` would hold all that those in the directory do. */
bool directory_loses_nothing(const char *directory, int last_step);

#endif
