#include "disease.h"

#include "arguments.h"
#include "draws.h"
#include "fatal.h"

#include <math.h>

enum {
    WORD_DURATION,
    WORD_BRANCH
};

static void enter(const struct disease *disease, int index, philox4x32_ctr_t words,
                  struct health *health)
{
    const struct state *state = &disease->states[index];
    uint32_t choices = state->most_days - state->least_days + 1;
    health->state = (uint8_t) index;
    health->days_left = state->least_days + draw_among(words.v[WORD_DURATION], choices);
}

void disease_begin(const struct disease *disease, uint32_t seed, uint32_t person,
                   struct health *health)
{
    *health = (struct health){0};
    if (disease->states[0].most_days > 0)
        enter(disease, 0, draw(seed, DRAW_COURSE, 0, person, 0, 0), health);
}

void disease_infect(const struct disease *disease, uint32_t seed, uint32_t day, uint32_t person,
                    struct health *health)
{
    enter(disease, disease->states[health->state].on_infection,
          draw(seed, DRAW_COURSE, day, person, 0, 0), health);
}

void disease_pass_day(const struct disease *disease, uint32_t seed, uint32_t day, uint32_t person,
                      struct health *health)
{
    if (health->days_left == 0 || --health->days_left > 0)
        return;

    philox4x32_ctr_t words = draw(seed, DRAW_COURSE, day, person, 0, 0);
    const struct branch *branch = disease->states[health->state].branches;
    while (words.v[WORD_BRANCH] >= branch->below)
        branch++;
    enter(disease, branch->state, words, health);
}

static void fill_thresholds(struct thresholds *thresholds, double rate_per_hour)
{
    for (int slots = 1; slots <= DAY_SLOTS; slots++) {
        uint64_t threshold = threshold_of(-expm1(-rate_per_hour * (slots * SLOT_MINUTES) / 60));
        thresholds->within[slots] = threshold > UINT32_MAX ? UINT32_MAX : (uint32_t) threshold;
    }
}

/* One rank computes them, since another's expm1() might round differently. */
struct thresholds *disease_thresholds(const struct disease *disease, const double *efficacies)
{
    struct thresholds *all = calloc_or_die(THRESHOLD_COUNT, sizeof(*all));

    for (int giver = 0; giver < disease->state_count && speaks_for_all(); giver++) {
        double given = disease->transmissibility * disease->states[giver].infectivity;
        for (int level = 0; level < disease->state_count * PROTECTIONS; level++)
            fill_thresholds(&all[giver * SUSCEPTIBLE_LEVELS + level],
                            given * disease->states[level / PROTECTIONS].susceptibility *
                                (1 - efficacies[level % PROTECTIONS]));
    }
    MPI_Bcast(all, THRESHOLD_COUNT * (DAY_SLOTS + 1), MPI_UINT32_T, 0, MPI_COMM_WORLD);
    return all;
}
