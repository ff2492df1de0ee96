/* Cell updates per second, beside the most that the devices' memory would allow. */
#ifndef FDM_SPEED_H
#define FDM_SPEED_H

#include "wavefield.h"

/*
 * Collective, after `steps` on the queue's clock. It measures the copy rate in the fields' own
 * memory, and so destroys them.
 */
void speed_print(struct wavefield *wavefield, int steps);

#endif
