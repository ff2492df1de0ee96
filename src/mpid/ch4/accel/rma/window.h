/* What we keep for a window, from when any process has device memory in it, or else from the first
 * access that has a device buffer. */

#ifndef CH4_ACCEL_RMA_WINDOW_H
#define CH4_ACCEL_RMA_WINDOW_H

#include "mpid/ch4/accel/rma/area.h"
#include "mpid/ch4/accel/rma/message.h"
#include "mpid/ch4/accel/rma/regions.h"
#include "util/accel/allocation.h"

/* What a process has in a window. MPICH can access only the first. */
enum {
    MEMORY_ON_HOST,
    MEMORY_ON_DEVICE,
    MEMORY_OF_ANY_KIND,
};

typedef struct window {
    uint64_t id; /* first, for the id_map */
    struct MPIR_Win *win;
    int rank, ranks;
    bool is_dynamic;
    uint8_t *memories;       /* by rank */
    int unanswered;          /* see announce.h */
    struct origin **origins; /* by rank: our accesses to each */
    struct target **targets; /* and theirs to us */

    /* This process's memory */
    char *base;
    size_t size, unit;
    regions_t regions;
    accel_allocation_t allocation;
    void *stock_base; /* of the empty window that MPICH has in place of device memory */

    size_t failed_origins;
    failure_t exposure_failures[EPOCH_PASSIVE];
} window_t;

static inline bool window_has_rank(const window_t *window, int rank)
{
    return rank >= 0 && rank < window->ranks;
}

/* Takes over a window of which the adapter has set the description. */
void window_add(window_t *window);
/* NULL if we keep nothing for it. */
window_t *window_find(uint64_t id);
void window_destroy(window_t *window);
void windows_finalize(void);

/* Opens the bytes that a target datatype describes, or fails with ACCEL_ERR_BUFFER if they are not
 * all in the window. */
accel_status_t window_open(const window_t *window, int64_t displacement, const layout_t *layout,
                           area_t *area);

#endif
