/*
 * The receiving end of computeVisits: persistent receives of one fragment each, a few for every
 * rank. The paper's three kinds of data movement differ only here, in the files inbox_*.c.
 */
#ifndef EPISIM_INBOX_H
#define EPISIM_INBOX_H

#include "device_share.h"

enum {
    FRAGMENTS_PER_PEER = 2,
    VISIT_TAG = 1
};

struct inbox {
    const struct movement *movement;
    struct device_share *share;
    struct visit_list *on_host; /* if not NULL, it gets the fragments that arrive on the host */
    MPI_Comm comm;
    uint32_t fragment_visits;
    int slot_count;

    /* The movement's open() sets these. The slots lie one after another. */
    struct visit *slots;
    void *state;

    MPI_Datatype type;
    MPI_Request *requests;
    int *arrived;
    MPI_Status *statuses;
    unsigned long long visit_count; /* the user resets it */

    /* The slots that the device is still reading, in a circle, oldest first. */
    int *busy;
    int oldest_busy;
    int busy_count;
    device_event_t **is_read; /* by slot */
};

struct movement {
    const char *name;
    bool receives_on_host;
    bool unpacks_on_arrival;

    void (*open)(struct inbox *inbox);
    void (*close)(struct inbox *inbox);
    /* A fragment is in the slot. This must see to it that the slot's request is started again. */
    void (*land)(struct inbox *inbox, int slot, uint32_t count);
};

extern const struct movement movement_basic, movement_advanced, movement_accel;

void inbox_open(struct inbox *inbox, const struct movement *movement, struct device_share *share,
                struct visit_list *on_host, uint32_t fragment_visits, MPI_Comm comm);
void inbox_close(struct inbox *inbox);

/* Lands whatever has arrived, without waiting. Returns whether there was anything. */
bool inbox_poll(struct inbox *inbox);

/* For the movements */

static inline size_t inbox_visits(const struct inbox *inbox, int slots)
{
    return (size_t) slots * inbox->fragment_visits;
}

/*
 * Starts the slot's request once the stream has done what it has been given so far. Returns the
 * event that marks that.
 */
device_event_t *inbox_restart_behind(struct inbox *inbox, int slot, device_stream_t *stream);

/* A new, committed datatype for one visit. */
MPI_Datatype visit_type_create(void);

#endif
