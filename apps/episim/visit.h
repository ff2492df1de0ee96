/* The messages between persons and rooms. Kernels read this file too. */
#ifndef EPISIM_VISIT_H
#define EPISIM_VISIT_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif

enum {
    SLOT_MINUTES = 5,
    DAY_SLOTS = 24 * 60 / SLOT_MINUTES,
    MAX_STATES = 16,
    MAX_VACCINES = 3,
    /* A susceptible visitor's level is state * PROTECTIONS + vaccine, with 0 for no vaccine. */
    PROTECTIONS = MAX_VACCINES + 1,
    SUSCEPTIBLE_LEVELS = MAX_STATES * PROTECTIONS
};

enum {
    ROLE_INFECTIOUS,
    ROLE_SUSCEPTIBLE,
    ROLE_COUNT
};

struct visit {
    uint32_t person;
    uint32_t room; /* among those of the rank that receives it */
    unsigned short first_slot;
    unsigned short end_slot;
    unsigned short role;
    unsigned short level; /* an infectious visitor's is its state */
};

struct infection {
    uint32_t person;
    uint32_t slot;
    uint32_t infector;
    uint32_t room;
};

/* A pair transmits within its first n shared slots if its draw is below within[n]. */
struct thresholds {
    uint32_t within[DAY_SLOTS + 1];
};

#endif
