/* A run from rest or from a checkpoint to its last step, with all that it writes and prints. */
#ifndef FDM_RUN_H
#define FDM_RUN_H

#include "options.h"

/* Collective. It says why it fails. */
bool run_to_end(const struct options *options, struct wavefield *wavefield);

#endif
