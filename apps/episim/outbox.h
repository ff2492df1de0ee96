/* The sending end of computeVisits. It serves the inbox whenever it waits, so no rank is stuck. */
#ifndef EPISIM_OUTBOX_H
#define EPISIM_OUTBOX_H

#include "inbox.h"
#include "timers.h"

/* For one rank. While one fragment is being filled, the others may be on their way. */
struct outbox_lane {
    struct visit *next;
    struct visit *end;
    int current;
    MPI_Request requests[FRAGMENTS_PER_PEER];
};

struct outbox {
    struct inbox *inbox;
    timers_t *timers;
    MPI_Datatype type;
    uint32_t ranks;
    struct visit *fragments;
    struct outbox_lane *lanes;
    unsigned long long *sent; /* today's visits, by rank */
};

void outbox_open(struct outbox *outbox, struct inbox *inbox, timers_t *timers);
void outbox_close(struct outbox *outbox);

/* Sends the fragment that is being filled for the rank, and starts another. */
void outbox_send(struct outbox *outbox, uint32_t rank);

static inline void outbox_add(struct outbox *outbox, uint32_t rank, struct visit visit)
{
    struct outbox_lane *lane = &outbox->lanes[rank];
    *lane->next++ = visit;
    if (lane->next == lane->end)
        outbox_send(outbox, rank);
}

/* Transfers advance only inside MPI, so call this often. */
void outbox_make_progress(struct outbox *outbox);

/*
 * Collective. Returns when the inbox has had all of the day's visits. No rank may send the next
 * day's before all have returned.
 */
void outbox_finish_day(struct outbox *outbox);

#endif
