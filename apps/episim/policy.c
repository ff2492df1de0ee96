#include "policy.h"

#include "arguments.h"
#include "draws.h"

#include <string.h>

static const char *const action_names[ACTION_COUNT] = {"isolate", "close", "vaccinate"};

static void read_intervention(struct policy *policy, struct intervention *intervention)
{
    config_section_t *section = intervention->section;
    bool vaccinates = intervention->action == ACTION_VACCINATE;

    intervention->earliest = config_integer(section, "start", 1, MAX_DAYS, 1);
    intervention->threshold = config_fraction(section, "threshold", 0);
    intervention->duration =
        config_integer(section, "duration", 1, MAX_DAYS, vaccinates ? 1 : MAX_DAYS);

    if (intervention->action == ACTION_ISOLATE) {
        intervention->share = config_fraction(section, "compliance", 1);
    } else if (intervention->action == ACTION_CLOSE) {
        config_require(section, "kind");
    } else if (intervention->number == MAX_VACCINES) {
        config_reject(section, NULL, "a scenario may have at most %d vaccinations", MAX_VACCINES);
    } else {
        config_require(section, "coverage");
        config_require(section, "efficacy");
        intervention->share = config_fraction(section, "coverage", 0);
        policy->efficacies[intervention->number + 1] = config_fraction(section, "efficacy", 0);
    }
}

void policy_read(struct policy *policy, config_t *config)
{
    for (enum action action = 0; action < ACTION_COUNT; action++) {
        config_section_t *section = config_next(config, action_names[action], NULL);
        for (uint32_t number = 0; section && config_is_sound(config); number++) {
            if (policy->count == MAX_INTERVENTIONS) {
                config_reject(section, NULL, "a scenario may have at most %d interventions",
                              MAX_INTERVENTIONS);
                return;
            }
            struct intervention *intervention = &policy->interventions[policy->count++];
            *intervention =
                (struct intervention){.section = section, .action = action, .number = number};
            read_intervention(policy, intervention);
            section = config_next(config, action_names[action], section);
        }
    }
}

static bool has_location_of(const struct population *population, int kind)
{
    return kind >= 0 && memchr(population->location_kinds, kind, population->location_count);
}

void policy_find_kinds(struct policy *policy, const struct population *population)
{
    for (int i = 0; i < policy->count; i++) {
        struct intervention *intervention = &policy->interventions[i];
        config_section_t *section = intervention->section;
        if (intervention->action == ACTION_ISOLATE && !has_location_of(population, KIND_HOME))
            config_warn(section, NULL, "no location is of kind 'home', so the ill meet nobody");
        if (intervention->action != ACTION_CLOSE)
            continue;

        const char *name = config_text(section, "kind", "");
        intervention->kind = population_find_kind(population, name);
        if (intervention->kind == KIND_HOME)
            config_reject(section, "kind", "homes cannot be closed");
        else if (!has_location_of(population, intervention->kind))
            config_reject(section, "kind", "no location is of kind '%s'", name);
    }
}

void policy_share_kinds(struct policy *policy)
{
    for (int i = 0; i < policy->count; i++)
        MPI_Bcast(&policy->interventions[i].kind, 1, MPI_INT, 0, MPI_COMM_WORLD);
}

static void announce(const struct intervention *intervention, uint32_t day, const char *event)
{
    const char *label = config_label(intervention->section);
    if (speaks_for_all())
        printf("Day %u: [%s%s%s] %s\n", day, action_names[intervention->action], *label ? " " : "",
               label, event);
}

/* Returns how many days it has been in force, today included, or 0 if it is not. */
static uint32_t days_in_force(struct intervention *intervention, uint32_t day, double ill_share)
{
    if (!intervention->started) {
        if (day < intervention->earliest || ill_share < intervention->threshold)
            return 0;
        intervention->started = day;
        announce(intervention, day, "starts");
    }

    uint32_t days = day - intervention->started + 1;
    if (days == intervention->duration + 1)
        announce(intervention, day, "is over");
    return days <= intervention->duration ? days : 0;
}

void policy_start_day(struct policy *policy, uint32_t day, double ill_share)
{
    memset(policy->is_closed, 0, sizeof(policy->is_closed));
    policy->is_vaccinating = false;

    for (int i = 0; i < policy->count; i++) {
        struct intervention *intervention = &policy->interventions[i];
        uint32_t days = days_in_force(intervention, day, ill_share);
        intervention->reach = days > 0 ? threshold_of(intervention->share) : 0;

        if (days > 0 && intervention->action == ACTION_CLOSE)
            policy->is_closed[intervention->kind] = true;
        if (days > 0 && intervention->action == ACTION_VACCINATE) {
            intervention->reach = intervention->reach * days / intervention->duration;
            policy->is_vaccinating = true;
        }
    }
}

/* A person's draw is the same each day, so those who comply are always the same. */
static const struct intervention *first_to_reach(const struct policy *policy, enum action action,
                                                 uint32_t seed, uint32_t person)
{
    for (int i = 0; i < policy->count; i++) {
        const struct intervention *intervention = &policy->interventions[i];
        if (intervention->action == action && intervention->reach > 0 &&
            draw(seed, DRAW_COMPLIANCE, action, intervention->number, person, 0).v[0] <
                intervention->reach)
            return intervention;
    }
    return NULL;
}

bool policy_isolates(const struct policy *policy, uint32_t seed, uint32_t person)
{
    return first_to_reach(policy, ACTION_ISOLATE, seed, person) != NULL;
}

uint8_t policy_vaccine_for(const struct policy *policy, uint32_t seed, uint32_t person)
{
    const struct intervention *campaign = first_to_reach(policy, ACTION_VACCINATE, seed, person);
    return campaign ? (uint8_t) (campaign->number + 1) : 0;
}
