/* Interventions: what a scenario does about the disease, and when. */
#ifndef EPISIM_POLICY_H
#define EPISIM_POLICY_H

#include "disease.h"
#include "population.h"

enum {
    MAX_INTERVENTIONS = 32
};

enum action {
    ACTION_ISOLATE,
    ACTION_CLOSE,
    ACTION_VACCINATE,
    ACTION_COUNT
};

struct intervention {
    config_section_t *section;
    enum action action;
    uint32_t number; /* among those with its action, from 0 */

    /* It starts on the first day from `earliest` on that begins with that share of persons ill. */
    uint32_t earliest;
    double threshold;
    uint32_t duration;

    double share; /* of persons who comply, or are vaccinated in the end */
    int kind;     /* that is closed */

    uint32_t started; /* 0 until it has */
    uint64_t reach;   /* today it applies to the persons whose draw is below this */
};

struct policy {
    struct intervention interventions[MAX_INTERVENTIONS];
    int count;
    double efficacies[PROTECTIONS];

    bool is_closed[MAX_KINDS]; /* today */
    bool is_vaccinating;
};

void policy_read(struct policy *policy, config_t *config);
/* On rank 0. A kind that the population lacks is a fault of the config. */
void policy_find_kinds(struct policy *policy, const struct population *population);
/* Collective. Tells the other ranks what that found. */
void policy_share_kinds(struct policy *policy);

/* Rank 0 says what starts or ends. */
void policy_start_day(struct policy *policy, uint32_t day, double ill_share);

/* For a person who is ill today. */
bool policy_isolates(const struct policy *policy, uint32_t seed, uint32_t person);
/* The vaccine that an unvaccinated person gets this morning, from 1, or 0. */
uint8_t policy_vaccine_for(const struct policy *policy, uint32_t seed, uint32_t person);

#endif
