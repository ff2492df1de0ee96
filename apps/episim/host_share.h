/* The CPU's part of computeInteractions, in cooperative mode. */
#ifndef EPISIM_HOST_SHARE_H
#define EPISIM_HOST_SHARE_H

#include "lists.h"

struct host_share;

struct host_share *host_share_open(uint32_t room_count, const struct thresholds *thresholds);
void host_share_close(struct host_share *share);

/*
 * Appends to `own` the visits to rooms that have at most `host_limit`. `visits` keeps those that
 * are the device's.
 */
void host_share_partition(struct host_share *share, struct visit_list *visits, uint32_t host_limit,
                          struct visit_list *own);

/* Takes the visits through all the steps, and appends their infections. */
void host_share_transmit(struct host_share *share, const struct visit_list *visits, uint32_t seed,
                         uint32_t day, struct infection_list *infections);

#endif
