#include "outbox.h"

#include "phases.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

static struct visit *fragment_of(const struct outbox *outbox, uint32_t rank)
{
    size_t index = (size_t) rank * FRAGMENTS_PER_PEER + outbox->lanes[rank].current;
    return outbox->fragments + index * outbox->inbox->fragment_visits;
}

static void start_fragment(struct outbox *outbox, uint32_t rank)
{
    struct outbox_lane *lane = &outbox->lanes[rank];
    lane->next = fragment_of(outbox, rank);
    lane->end = lane->next + outbox->inbox->fragment_visits;
}

void outbox_open(struct outbox *outbox, struct inbox *inbox, timers_t *timers)
{
    const uint32_t ranks = inbox->slot_count / FRAGMENTS_PER_PEER;

    *outbox = (struct outbox){.inbox = inbox,
                              .timers = timers,
                              .type = visit_type_create(),
                              .ranks = ranks,
                              .fragments = calloc_or_die(
                                  inbox->slot_count, inbox->fragment_visits * sizeof(struct visit)),
                              .lanes = calloc_or_die(ranks, sizeof(struct outbox_lane)),
                              .sent = calloc_or_die(ranks, sizeof(unsigned long long))};
    for (uint32_t rank = 0; rank < ranks; rank++) {
        for (int i = 0; i < FRAGMENTS_PER_PEER; i++)
            outbox->lanes[rank].requests[i] = MPI_REQUEST_NULL;
        start_fragment(outbox, rank);
    }
}

void outbox_close(struct outbox *outbox)
{
    MPI_Type_free(&outbox->type);
    free(outbox->fragments);
    free(outbox->lanes);
    free(outbox->sent);
}

/* The core may be wanted by another rank, or by a device that is the CPU. */
static void serve_inbox(struct outbox *outbox)
{
    if (!inbox_poll(outbox->inbox))
        sched_yield();
}

static void serve_inbox_until(struct outbox *outbox, MPI_Request *request)
{
    int is_done = 0;
    for (MPI_Test(request, &is_done, MPI_STATUS_IGNORE); !is_done;
         MPI_Test(request, &is_done, MPI_STATUS_IGNORE))
        serve_inbox(outbox);
}

static void post_fragment(struct outbox *outbox, uint32_t rank)
{
    struct outbox_lane *lane = &outbox->lanes[rank];
    const struct visit *fragment = fragment_of(outbox, rank);
    int count = (int) (lane->next - fragment);
    if (count == 0)
        return;

    MPI_Isend(fragment, count, outbox->type, (int) rank, VISIT_TAG, outbox->inbox->comm,
              &lane->requests[lane->current]);
    outbox->sent[rank] += count;
    lane->current = (lane->current + 1) % FRAGMENTS_PER_PEER;
    start_fragment(outbox, rank);
}

void outbox_send(struct outbox *outbox, uint32_t rank)
{
    struct outbox_lane *lane = &outbox->lanes[rank];
    int earlier = timers_enter(outbox->timers, PHASE_MOVE_VISITS);
    post_fragment(outbox, rank);
    serve_inbox_until(outbox, &lane->requests[lane->current]);
    timers_enter(outbox->timers, earlier);
}

void outbox_make_progress(struct outbox *outbox)
{
    int earlier = timers_enter(outbox->timers, PHASE_MOVE_VISITS);
    inbox_poll(outbox->inbox);
    timers_enter(outbox->timers, earlier);
}

void outbox_finish_day(struct outbox *outbox)
{
    struct inbox *inbox = outbox->inbox;
    timers_enter(outbox->timers, PHASE_MOVE_VISITS);
    for (uint32_t rank = 0; rank < outbox->ranks; rank++)
        post_fragment(outbox, rank);

    /* Only now does anyone know how many visits there are. */
    unsigned long long expected = 0;
    MPI_Request sum = MPI_REQUEST_NULL;
    MPI_Ireduce_scatter_block(outbox->sent, &expected, 1, MPI_UNSIGNED_LONG_LONG, MPI_SUM,
                              inbox->comm, &sum);
    serve_inbox_until(outbox, &sum);
    while (inbox->visit_count < expected)
        serve_inbox(outbox);

    for (uint32_t rank = 0; rank < outbox->ranks; rank++) {
        for (int i = 0; i < FRAGMENTS_PER_PEER; i++)
            serve_inbox_until(outbox, &outbox->lanes[rank].requests[i]);
    }
    memset(outbox->sent, 0, outbox->ranks * sizeof(*outbox->sent));
    inbox->visit_count = 0;
}
