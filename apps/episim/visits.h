/* computeVisits: from schedules and health to a visit at each room's rank. */
#ifndef EPISIM_VISITS_H
#define EPISIM_VISITS_H

#include "outbox.h"
#include "residents.h"
#include "scenario.h"

/* Collective. The most visits that this rank's rooms can have in a day, whoever stays home. */
uint32_t most_visits_in_a_day(const struct residents *residents);

/* Collective. Day 1 is a Monday. */
void compute_visits(const struct residents *residents, const struct scenario *scenario,
                    uint32_t day, struct outbox *outbox);

#endif
