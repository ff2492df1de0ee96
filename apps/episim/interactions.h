/* computeInteractions: from the visits that a rank's rooms have had to their infections. */
#ifndef EPISIM_INTERACTIONS_H
#define EPISIM_INTERACTIONS_H

#include "device_share.h"
#include "host_share.h"
#include "options.h"
#include "timers.h"

struct interactions {
    const struct options *options;
    struct device_share device;
    struct host_share *host; /* NULL in exclusive mode */
    uint32_t host_limit;     /* rooms with at most this many visits are the CPU's */

    struct visit_list arrived; /* the day's visits, as far as the host has kept them */
    struct visit_list for_host;
    struct infection_list infections;

    /* Over the whole run, the visits to rooms where the disease could pass. */
    unsigned long long device_visits;
    unsigned long long host_visits;
};

/* Collective. If it returns false, one rank has said why. */
bool interactions_open(struct interactions *interactions, const struct options *options,
                       device_t *device, uint32_t room_count, uint32_t row_capacity,
                       const struct thresholds *thresholds);
void interactions_close(struct interactions *interactions);

/* Before the day's first visit arrives. */
void interactions_clear(struct interactions *interactions);

/* After its last. Fills `infections`, in which a person may appear once for each visit. */
void compute_interactions(struct interactions *interactions, uint32_t seed, uint32_t day,
                          timers_t *timers);

#endif
