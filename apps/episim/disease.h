/* The disease: its states, how a person moves through them, and how readily it passes. */
#ifndef EPISIM_DISEASE_H
#define EPISIM_DISEASE_H

#include "config.h"
#include "visit.h"

enum {
    MAX_DAYS = 36500,
    THRESHOLD_COUNT = MAX_STATES * SUSCEPTIBLE_LEVELS
};

struct branch {
    int state;
    uint64_t below; /* it is taken by the draws below this that no earlier branch took */
};

struct state {
    const char *name;
    double susceptibility;
    double infectivity;
    bool is_ill;
    int on_infection;

    /* Both are 0 in a state that time does not end. */
    uint32_t least_days;
    uint32_t most_days;
    struct branch branches[MAX_STATES];
    int branch_count;
};

struct disease {
    double transmissibility;         /* per hour of contact */
    struct state states[MAX_STATES]; /* everybody starts in the first */
    int state_count;
};

struct health {
    uint8_t state;
    uint8_t vaccine;
    uint16_t days_left; /* 0 in a state that time does not end */
};

/* From the [state] sections, of which the config has at least one, and which it keeps. */
void disease_read_states(struct disease *disease, config_t *config);

/* These act at the end of the day. Day 0 is the eve of the first. */
void disease_begin(const struct disease *disease, uint32_t seed, uint32_t person,
                   struct health *health);
void disease_infect(const struct disease *disease, uint32_t seed, uint32_t day, uint32_t person,
                    struct health *health);
void disease_pass_day(const struct disease *disease, uint32_t seed, uint32_t day, uint32_t person,
                      struct health *health);

/*
 * Collective. THRESHOLD_COUNT of them, by infectious and then by susceptible level, which the
 * caller frees. `efficacies` has PROTECTIONS entries.
 */
struct thresholds *disease_thresholds(const struct disease *disease, const double *efficacies);

/* A draw is below this with that probability. */
static inline uint64_t threshold_of(double probability)
{
    return (uint64_t) (probability * 0x1p32);
}

#endif
