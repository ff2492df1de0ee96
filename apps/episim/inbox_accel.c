/* MPI puts each fragment in device memory, where it is unpacked at once. */
#include "inbox.h"

static void accel_open(struct inbox *inbox)
{
    device_t *device = inbox->share->device;
    inbox->state =
        device_alloc(device, inbox_visits(inbox, inbox->slot_count) * sizeof(struct visit));
    inbox->slots = device_mpi_address(inbox->state);
}

static void accel_close(struct inbox *inbox)
{
    device_free(inbox->state);
}

static void accel_land(struct inbox *inbox, int slot, uint32_t count)
{
    device_share_unpack(inbox->share, inbox->state, (uint32_t) inbox_visits(inbox, slot), count);
    inbox_restart_behind(inbox, slot, inbox->share->stream);
}

const struct movement movement_accel = {.name = "accel",
                                        .unpacks_on_arrival = true,
                                        .open = accel_open,
                                        .close = accel_close,
                                        .land = accel_land};
