/* The receivers' samples as SAC files, a CSV file and a plot. */
#ifndef FDM_SEISMOGRAMS_H
#define FDM_SEISMOGRAMS_H

#include "model.h"

#define SEISMOGRAMS_CSV "seismograms.csv"
#define SEISMOGRAMS_PLOT "seismograms.svg"

/* For rank 0. There are `count` samples of each channel, as receivers.h has them. */
bool seismograms_write(const struct model *model, const float *samples, int count,
                       const char *directory);

#endif
