/* Pipelined by hand: each fragment lands in pinned memory, and is copied and unpacked at once. */
#include "inbox.h"

#include <stdlib.h>

struct pipeline {
    device_pinned_t *pinned;
    device_stream_t *copies; /* not the kernels' stream, so that the two overlap */
    device_event_t **copied; /* by slot */

    /* The slots that are being copied, in a circle, oldest first. */
    int *busy;
    int oldest;
    int busy_count;
};

static void advanced_open(struct inbox *inbox)
{
    device_t *device = inbox->share->device;
    struct pipeline *pipeline = calloc_or_die(1, sizeof(*pipeline));

    pipeline->pinned =
        device_pinned_alloc(device, inbox_visits(inbox, inbox->slot_count) * sizeof(struct visit));
    pipeline->copies = device_stream_create(device);
    pipeline->copied = calloc_or_die(inbox->slot_count, sizeof(device_event_t *));
    pipeline->busy = calloc_or_die(inbox->slot_count, sizeof(int));
    for (int slot = 0; slot < inbox->slot_count; slot++)
        pipeline->copied[slot] = device_event_create(device);

    inbox->slots = device_pinned_address(pipeline->pinned);
    inbox->state = pipeline;
}

static void advanced_close(struct inbox *inbox)
{
    struct pipeline *pipeline = inbox->state;

    for (int slot = 0; slot < inbox->slot_count; slot++)
        device_event_destroy(pipeline->copied[slot]);
    device_stream_destroy(pipeline->copies);
    device_pinned_free(pipeline->pinned);
    free(pipeline->copied);
    free(pipeline->busy);
    free(pipeline);
}

static void advanced_land(struct inbox *inbox, int slot, uint32_t count)
{
    struct pipeline *pipeline = inbox->state;
    struct device_share *share = inbox->share;

    device_write_async(share->visits, share->row_count * sizeof(struct visit),
                       inbox->slots + inbox_visits(inbox, slot), count * sizeof(struct visit),
                       pipeline->copies, pipeline->copied[slot]);
    device_stream_follow(share->stream, pipeline->copied[slot]);
    device_share_unpack(share, share->visits, share->row_count, count);
    pipeline->busy[(pipeline->oldest + pipeline->busy_count++) % inbox->slot_count] = slot;
}

static void advanced_poll(struct inbox *inbox, bool must_finish)
{
    struct pipeline *pipeline = inbox->state;

    while (pipeline->busy_count > 0) {
        int slot = pipeline->busy[pipeline->oldest];
        if (must_finish)
            device_event_wait(pipeline->copied[slot]);
        else if (!device_event_test(pipeline->copied[slot]))
            return;
        MPI_Start(&inbox->requests[slot]);
        pipeline->oldest = (pipeline->oldest + 1) % inbox->slot_count;
        pipeline->busy_count--;
    }
}

const struct movement movement_advanced = {.name = "advanced",
                                           .receives_on_host = true,
                                           .unpacks_on_arrival = true,
                                           .open = advanced_open,
                                           .close = advanced_close,
                                           .land = advanced_land,
                                           .poll = advanced_poll};
