/*
 * The whole state in one file, which is the same however the grid is divided.
 * docs/fdm-seismology.md has the format. Both calls are collective, and say why they fail.
 */
#ifndef FDM_CHECKPOINT_H
#define FDM_CHECKPOINT_H

#include "simulation.h"

bool checkpoint_write(const struct simulation *simulation, const char *path);
bool checkpoint_read(struct simulation *simulation, const char *path);

#endif
