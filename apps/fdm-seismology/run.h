/* A run from rest or from a checkpoint to its last step, with all that it writes and prints. */
#ifndef FDM_RUN_H
#define FDM_RUN_H

#include "options.h"

/* Both are collective, and say why they fail. */

/* Makes the directory, unless the run would replace results that it was not told to. */
bool run_claim_directory(const struct options *options);
bool run_to_end(const struct options *options, struct wavefield *wavefield);

#endif
