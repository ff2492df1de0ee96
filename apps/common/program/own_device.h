/* The device that each rank works on. All ranks call these together. */
#ifndef APPS_PROGRAM_OWN_DEVICE_H
#define APPS_PROGRAM_OWN_DEVICE_H

#include "device.h"

enum {
    EXIT_UNAVAILABLE = 77
};

/* `why_not` is NULL on a rank that can. The first rank that cannot prints it. */
bool all_ranks_can_use(device_kind_t kind, const char *why_not);

/* Ranks on one node take different devices if there are enough. */
device_t *open_own_device(device_kind_t kind);

/* Rank 0 prints a line of the header for each rank. */
void print_all_devices(const device_t *own);

#endif
