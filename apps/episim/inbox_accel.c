/* MPI puts each fragment in device memory, where it is unpacked at once. */
#include "inbox.h"

static void accel_open(struct inbox *inbox)
{
    device_t *device = inbox->share->device;
    inbox->state =
        device_alloc(device, inbox_visits(inbox, inbox->slot_count) * sizeof(struct visit));
    inbox->slots = device_mpi_address(inbox->state);

    /* A receive then waits by itself for the kernel that is still reading its slot. */
    int key = device_kind(device) == DEVICE_CUDA ? MPIX_ACCEL_CUDA_STREAM : MPIX_ACCEL_CL_QUEUE;
    MPI_Type_set_attr(inbox->type, key, device_raw_stream(inbox->share->stream));
}

static void accel_close(struct inbox *inbox)
{
    device_free(inbox->state);
}

static void accel_land(struct inbox *inbox, int slot, uint32_t count)
{
    device_share_unpack(inbox->share, inbox->state, (uint32_t) inbox_visits(inbox, slot), count);
    MPI_Start(&inbox->requests[slot]);
}

const struct movement movement_accel = {.name = "accel",
                                        .unpacks_on_arrival = true,
                                        .open = accel_open,
                                        .close = accel_close,
                                        .land = accel_land};
