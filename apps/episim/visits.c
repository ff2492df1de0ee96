#include "visits.h"

#include <stdlib.h>

enum {
    PERSONS_BETWEEN_POLLS = 512
};

static void count_on_days(uint32_t *counts, unsigned days)
{
    for (int weekday = 0; weekday < WEEK_DAYS; weekday++)
        counts[weekday] += days >> weekday & 1;
}

uint32_t most_visits_in_a_day(const struct residents *residents)
{
    const uint32_t ranks = residents->ranks;
    uint32_t(*counts)[WEEK_DAYS] = calloc_or_die(ranks, sizeof(*counts));

    for (uint32_t i = 0; i < residents->count; i++) {
        const uint32_t home = residents->homes[i];
        for (uint32_t a = residents->starts[i]; a < residents->starts[i + 1]; a++) {
            const struct activity *activity = &residents->activities[a];
            const uint32_t rank = rank_of_room(activity->place, ranks);
            count_on_days(counts[rank], activity->days);
            if (home != NO_HOME && rank_of_room(home, ranks) != rank)
                count_on_days(counts[rank_of_room(home, ranks)], activity->days);
        }
    }

    uint32_t own[WEEK_DAYS];
    uint32_t most = 0;
    MPI_Reduce_scatter_block(counts, own, WEEK_DAYS, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
    for (int weekday = 0; weekday < WEEK_DAYS; weekday++)
        most = own[weekday] > most ? own[weekday] : most;
    free(counts);
    return most;
}

/* Returns false for a person who can neither give the disease nor take it. */
static bool describe_health(const struct disease *disease, struct health health,
                            struct visit *visit)
{
    const struct state *state = &disease->states[health.state];
    bool is_infectious = state->infectivity > 0;
    visit->role = is_infectious ? ROLE_INFECTIOUS : ROLE_SUSCEPTIBLE;
    visit->level = is_infectious ? health.state : health.state * PROTECTIONS + health.vaccine;
    return is_infectious || state->susceptibility > 0;
}

static void send_visits_of(const struct residents *residents, uint32_t i,
                           const struct scenario *scenario, unsigned today, struct outbox *outbox)
{
    const struct policy *policy = &scenario->policy;
    const struct health health = residents->health[i];
    struct visit visit = {.person = residents->first + i};
    if (!describe_health(&scenario->disease, health, &visit))
        return;

    const bool stays_home = scenario->disease.states[health.state].is_ill &&
                            policy_isolates(policy, scenario->seed, visit.person);

    for (uint32_t a = residents->starts[i]; a < residents->starts[i + 1]; a++) {
        const struct activity *activity = &residents->activities[a];
        if (!(activity->days & today))
            continue;

        uint32_t room =
            stays_home || policy->is_closed[activity->kind] ? residents->homes[i] : activity->place;
        if (room == NO_HOME)
            continue;
        visit.room = room_at_its_rank(room, residents->ranks);
        visit.first_slot = activity->first_slot;
        visit.end_slot = activity->end_slot;
        outbox_add(outbox, rank_of_room(room, residents->ranks), visit);
    }
}

void compute_visits(const struct residents *residents, const struct scenario *scenario,
                    uint32_t day, struct outbox *outbox)
{
    const unsigned today = 1U << (day - 1) % WEEK_DAYS;

    for (uint32_t i = 0; i < residents->count; i++) {
        send_visits_of(residents, i, scenario, today, outbox);
        if ((i + 1) % PERSONS_BETWEEN_POLLS == 0)
            outbox_make_progress(outbox);
    }
    outbox_finish_day(outbox);
}
