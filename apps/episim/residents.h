/* A rank's share of the population: a block of the persons, and every n-th room. */
#ifndef EPISIM_RESIDENTS_H
#define EPISIM_RESIDENTS_H

#include "calendar.h"
#include "disease.h"
#include "population.h"

#define NO_HOME UINT32_MAX

struct residents {
    uint32_t rank;
    uint32_t ranks;
    uint32_t everybody;
    uint32_t block; /* persons on each rank but the last ones */
    uint32_t room_count;

    uint32_t first;
    uint32_t count;
    /* By person, from `first`. The schedules are as in struct population. */
    uint32_t *starts;
    struct activity *activities;
    uint32_t *homes; /* of the rooms in homes, the one with most of their week */
    struct health *health;
};

/* Collective. Takes the schedules out of rank 0's population, which has its rooms. */
void residents_scatter(struct residents *residents, struct population *population);
void residents_free(struct residents *residents);

static inline uint32_t rank_of_room(uint32_t room, uint32_t ranks)
{
    return room % ranks;
}

static inline uint32_t room_at_its_rank(uint32_t room, uint32_t ranks)
{
    return room / ranks;
}

static inline uint32_t room_among_all(const struct residents *residents, uint32_t own_room)
{
    return own_room * residents->ranks + residents->rank;
}

#endif
