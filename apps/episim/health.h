/* The residents' health from day to day. */
#ifndef EPISIM_HEALTH_H
#define EPISIM_HEALTH_H

#include "lists.h"
#include "residents.h"
#include "scenario.h"

/* Everybody's health at the end of a day. */
struct census {
    uint32_t in_state[MAX_STATES];
    uint32_t vaccinated;
    uint32_t new_infections;
};

/* Collective. Day 0, on which the index cases are infected. */
struct census health_begin(struct residents *residents, const struct scenario *scenario);

void health_vaccinate(struct residents *residents, const struct scenario *scenario);

/*
 * Collective. `infections` come in as those of this rank's rooms. They leave as the first of each
 * resident who has one, by person, and with the rooms' numbers among all.
 */
void infections_go_home(const struct residents *residents, struct infection_list *infections);

/* Collective. Takes what infections_go_home() left. */
struct census health_end_day(struct residents *residents, const struct scenario *scenario,
                             uint32_t day, const struct infection_list *infections);

/* A new, committed datatype for one infection. */
MPI_Datatype infection_type_create(void);

#endif
