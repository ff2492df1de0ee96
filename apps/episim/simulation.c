#include "simulation.h"

#include "interactions.h"
#include "phases.h"
#include "pinned.h"
#include "visits.h"

#include <stdlib.h>

static const char *const phase_names[PHASE_COUNT] = {
    [PHASE_BUFFERS] = "receive buffers",
    [PHASE_MAKE_VISITS] = "computeVisits: make",
    [PHASE_MOVE_VISITS] = "computeVisits: move",
    [PHASE_UNPACK] = "computeInteractions: unpack",
    [PHASE_GROUP] = "computeInteractions: group",
    [PHASE_TRANSMIT] = "computeInteractions: infect",
    [PHASE_HEALTH] = "health",
    [PHASE_OUTPUT] = "output",
};

struct simulation {
    struct scenario *scenario;
    struct residents *residents;
    struct results *results;

    timers_t timers;
    struct interactions interactions;
    struct inbox inbox;
    struct outbox outbox;

    struct census census;
    unsigned long long total_infections;
};

static uint32_t count_ill(const struct simulation *simulation)
{
    const struct disease *disease = &simulation->scenario->disease;
    uint32_t ill = 0;
    for (int state = 0; state < disease->state_count; state++)
        ill += disease->states[state].is_ill ? simulation->census.in_state[state] : 0;
    return ill;
}

static bool run_day(struct simulation *simulation, uint32_t day)
{
    struct scenario *scenario = simulation->scenario;
    struct residents *residents = simulation->residents;
    struct interactions *interactions = &simulation->interactions;
    timers_t *timers = &simulation->timers;

    timers_enter(timers, PHASE_HEALTH);
    policy_start_day(&scenario->policy, day, (double) count_ill(simulation) / residents->everybody);
    health_vaccinate(residents, scenario);

    timers_enter(timers, PHASE_MAKE_VISITS);
    interactions_clear(interactions);
    compute_visits(residents, scenario, day, &simulation->outbox);
    compute_interactions(interactions, scenario->seed, day, timers);

    timers_enter(timers, PHASE_HEALTH);
    infections_go_home(residents, &interactions->infections);
    simulation->census = health_end_day(residents, scenario, day, &interactions->infections);
    simulation->total_infections += simulation->census.new_infections;

    timers_enter(timers, PHASE_OUTPUT);
    return results_add_day(simulation->results, day, &simulation->census,
                           &interactions->infections);
}

static bool run_days(struct simulation *simulation)
{
    const uint32_t days = simulation->scenario->days;
    double last_said = MPI_Wtime();

    timers_enter(&simulation->timers, PHASE_HEALTH);
    simulation->census = health_begin(simulation->residents, simulation->scenario);
    simulation->total_infections = simulation->census.new_infections;
    if (!results_add_day(simulation->results, 0, &simulation->census, NULL))
        return false;

    for (uint32_t day = 1; day <= days; day++) {
        if (!run_day(simulation, day))
            return false;
        if (progress_is_due(day, days, &last_said))
            printf("Day %u of %u: %u new infections, %llu in all, %u ill\n", day, days,
                   simulation->census.new_infections, simulation->total_infections,
                   count_ill(simulation));
    }
    return true;
}

static void print_costs(const struct simulation *simulation)
{
    const unsigned long long own[] = {simulation->interactions.device_visits,
                                      simulation->interactions.host_visits};
    unsigned long long all[2] = {0};

    MPI_Reduce(own, all, 2, MPI_UNSIGNED_LONG_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    if (speaks_for_all())
        printf("\nVisits with a chance of transmission: %llu on devices, %llu on CPUs\n\n", all[0],
               all[1]);
    timers_print(&simulation->timers);
    pinned_print();
}

static bool keeps_visits_on_host(const struct options *options)
{
    return !options->movement->unpacks_on_arrival ||
           (options->is_cooperative && options->partition == PARTITION_CPU);
}

bool simulate(const struct options *options, struct scenario *scenario, struct residents *residents,
              device_t *device, struct results *results)
{
    struct simulation simulation = {
        .scenario = scenario, .residents = residents, .results = results};
    struct interactions *interactions = &simulation.interactions;
    struct thresholds *thresholds =
        disease_thresholds(&scenario->disease, scenario->policy.efficacies);
    MPI_Comm comm = MPI_COMM_NULL;

    if (!interactions_open(interactions, options, device, residents->room_count,
                           most_visits_in_a_day(residents), thresholds)) {
        free(thresholds);
        return false;
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);

    timers_init(&simulation.timers, phase_names, PHASE_COUNT);
    timers_enter(&simulation.timers, PHASE_BUFFERS);
    inbox_open(&simulation.inbox, options->movement, &interactions->device,
               keeps_visits_on_host(options) ? &interactions->arrived : NULL,
               options->fragment_visits, comm);
    outbox_open(&simulation.outbox, &simulation.inbox, &simulation.timers);

    bool is_complete = run_days(&simulation);

    timers_enter(&simulation.timers, PHASE_BUFFERS);
    outbox_close(&simulation.outbox);
    inbox_close(&simulation.inbox);
    timers_enter(&simulation.timers, TIMERS_NO_PHASE);
    if (is_complete)
        print_costs(&simulation);

    MPI_Comm_free(&comm);
    interactions_close(interactions);
    free(thresholds);
    return is_complete;
}
