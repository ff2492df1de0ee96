/* MPI puts each fragment in device memory, where it is unpacked at once. */
#include "inbox.h"

static void accel_open(struct slot *slot, device_t *device, size_t bytes)
{
    slot->buffer = device_alloc(device, bytes);
    slot->address = device_mpi_address(slot->buffer);
}

static void accel_close(struct slot *slot)
{
    device_free(slot->buffer);
}

static void accel_land(struct inbox *inbox, struct slot *slot, uint32_t count)
{
    device_share_unpack(inbox->share, slot->buffer, count);
    inbox_restart_behind(inbox, slot, inbox->share->stream);
}

const struct movement movement_accel = {.name = "accel",
                                        .unpacks_on_arrival = true,
                                        .open = accel_open,
                                        .close = accel_close,
                                        .land = accel_land};
