/*
 * The receiving end of computeVisits: persistent receives of one fragment each, a few for every
 * rank. The paper's three kinds of data movement differ only here, in the files inbox_*.c.
 */
#ifndef EPISIM_INBOX_H
#define EPISIM_INBOX_H

#include "device_share.h"

#include <sys/queue.h>

enum {
    FRAGMENTS_PER_PEER = 2,
    VISIT_TAG = 1
};

struct slot {
    MPI_Request *request;
    device_event_t *is_read;
    STAILQ_ENTRY(slot) link;

    /* The movement sets the address that MPI receives at, and whichever others it uses. */
    struct visit *address;
    device_buffer_t *buffer; /* its own, since two OpenCL queues may not share one at once */
    device_pinned_t *pinned;
    device_event_t *is_unpacked;
};

struct inbox {
    const struct movement *movement;
    struct device_share *share;
    struct visit_list *on_host; /* if not NULL, it gets the fragments that arrive on the host */
    MPI_Comm comm;
    MPI_Datatype type;
    uint32_t fragment_visits;
    unsigned long long visit_count; /* the user resets it */

    int slot_count;
    struct slot *slots;
    STAILQ_HEAD(, slot) being_read; /* by the device, oldest first */
    MPI_Request *requests;
    int *arrived;
    MPI_Status *statuses;
};

struct movement {
    const char *name;
    bool receives_on_host;
    bool unpacks_on_arrival;

    void (*open)(struct slot *slot, device_t *device, size_t bytes);
    void (*close)(struct slot *slot);
    /* A fragment is in the slot. This must see to it that the slot's request is started again. */
    void (*land)(struct inbox *inbox, struct slot *slot, uint32_t count);
};

extern const struct movement movement_basic, movement_advanced, movement_accel;

void inbox_open(struct inbox *inbox, const struct movement *movement, struct device_share *share,
                struct visit_list *on_host, uint32_t fragment_visits, MPI_Comm comm);
void inbox_close(struct inbox *inbox);

/* Lands whatever has arrived, without waiting. Returns whether there was anything. */
bool inbox_poll(struct inbox *inbox);

/* Records `is_read` behind the stream's work so far, and starts the slot's request after that. */
void inbox_restart_behind(struct inbox *inbox, struct slot *slot, device_stream_t *stream);

/* A new, committed datatype for one visit. */
MPI_Datatype visit_type_create(void);

#endif
