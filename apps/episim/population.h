/* Everybody's weekly schedule. Rank 0 makes or reads it, and keeps the names for the output. */
#ifndef EPISIM_POPULATION_H
#define EPISIM_POPULATION_H

#include "names.h"

#include <stdint.h>

enum {
    MAX_PERSONS = 100000000,
    MAX_KINDS = 256,
    KIND_HOME = 0,
    KIND_OTHER = 1
};

struct activity {
    uint32_t place; /* a location, until population_make_rooms() makes it a room */
    uint16_t first_slot;
    uint16_t end_slot;
    uint8_t days; /* bit 0 is Monday */
    uint8_t kind; /* of the location */
};

struct population {
    uint32_t person_count;
    uint32_t location_count;
    uint32_t room_count;

    /* Person p has the activities from starts[p] up to starts[p + 1], by their first slots. */
    uint32_t *starts;
    struct activity *activities;

    uint8_t *location_kinds;
    uint32_t *room_locations;

    /* These two are empty if the population is generated, and then numbers stand for names. */
    struct names persons;
    struct names locations;
    char *kinds[MAX_KINDS];
    int kind_count;
};

/* Empty, but for the two kinds above. */
void population_init(struct population *population);
void population_free(struct population *population);

/* Kinds match as text_same_name() says. These give -1 for none, and for one too many. */
int population_find_kind(const struct population *population, const char *name);
int population_add_kind(struct population *population, const char *name);

bool population_find_person(const struct population *population, const char *name,
                            uint32_t *person);

/* Deals each location's visitors, in order, round as few rooms as hold them. 0 is no limit. */
void population_make_rooms(struct population *population, uint32_t room_size);

#endif
