/* Fragments gather on the host. The device sees nothing until the last one is there. */
#include "inbox.h"

#include <stdlib.h>

static void basic_open(struct slot *slot, device_t *device, size_t bytes)
{
    (void) device;
    slot->address = calloc_or_die(bytes, 1);
}

static void basic_close(struct slot *slot)
{
    free(slot->address);
}

static void basic_land(struct inbox *inbox, struct slot *slot, uint32_t count)
{
    (void) inbox, (void) count;
    MPI_Start(slot->request);
}

const struct movement movement_basic = {.name = "basic",
                                        .receives_on_host = true,
                                        .open = basic_open,
                                        .close = basic_close,
                                        .land = basic_land};
