/* Pipelined by hand: each fragment lands in pinned memory, and is copied and unpacked at once. */
#include "inbox.h"

#include <stdlib.h>

struct pipeline {
    device_pinned_t *pinned;
    device_stream_t *copies; /* not the kernels' stream, so that the two overlap */
    device_event_t *unpacked;
};

static void advanced_open(struct inbox *inbox)
{
    device_t *device = inbox->share->device;
    struct pipeline *pipeline = calloc_or_die(1, sizeof(*pipeline));

    pipeline->pinned =
        device_pinned_alloc(device, inbox_visits(inbox, inbox->slot_count) * sizeof(struct visit));
    pipeline->copies = device_stream_create(device);
    pipeline->unpacked = device_event_create(device);
    inbox->slots = device_pinned_address(pipeline->pinned);
    inbox->state = pipeline;
}

static void advanced_close(struct inbox *inbox)
{
    struct pipeline *pipeline = inbox->state;

    device_event_destroy(pipeline->unpacked);
    device_stream_destroy(pipeline->copies);
    device_pinned_free(pipeline->pinned);
    free(pipeline);
}

static void advanced_land(struct inbox *inbox, int slot, uint32_t count)
{
    struct pipeline *pipeline = inbox->state;
    struct device_share *share = inbox->share;

    device_write_async(share->visits, share->row_count * sizeof(struct visit),
                       inbox->slots + inbox_visits(inbox, slot), count * sizeof(struct visit),
                       pipeline->copies, NULL);
    device_stream_follow(share->stream, inbox_restart_behind(inbox, slot, pipeline->copies));
    device_share_unpack(share, share->visits, share->row_count, count);

    /* A driver may hold kernels back until it is asked about them. */
    device_event_record(pipeline->unpacked, share->stream);
    device_event_test(pipeline->unpacked);
}

const struct movement movement_advanced = {.name = "advanced",
                                           .receives_on_host = true,
                                           .unpacks_on_arrival = true,
                                           .open = advanced_open,
                                           .close = advanced_close,
                                           .land = advanced_land};
