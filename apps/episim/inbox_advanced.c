/* Pipelined by hand: each fragment lands in pinned memory, and is copied and unpacked at once. */
#include "inbox.h"

static void advanced_open(struct slot *slot, device_t *device, size_t bytes)
{
    slot->pinned = device_pinned_alloc(device, bytes);
    slot->address = device_pinned_address(slot->pinned);
    slot->buffer = device_alloc(device, bytes);
    slot->is_unpacked = device_event_create(device);
}

static void advanced_close(struct slot *slot)
{
    device_event_destroy(slot->is_unpacked);
    device_free(slot->buffer);
    device_pinned_free(slot->pinned);
}

/* Copies and kernels have a stream each, so that they overlap. */
static void advanced_land(struct inbox *inbox, struct slot *slot, uint32_t count)
{
    device_stream_t *copies = device_default_stream(inbox->share->device);
    device_stream_t *kernels = inbox->share->stream;

    device_stream_follow(copies, slot->is_unpacked);
    device_write_async(slot->buffer, 0, slot->address, count * sizeof(struct visit), copies, NULL);
    inbox_restart_behind(inbox, slot, copies);

    device_stream_follow(kernels, slot->is_read);
    device_share_unpack(inbox->share, slot->buffer, count);
    device_event_record(slot->is_unpacked, kernels);
    /* A driver may hold kernels back until it is asked about them. */
    device_event_test(slot->is_unpacked);
}

const struct movement movement_advanced = {.name = "advanced",
                                           .receives_on_host = true,
                                           .unpacks_on_arrival = true,
                                           .open = advanced_open,
                                           .close = advanced_close,
                                           .land = advanced_land};
