#include "scenario.h"

#include "draws.h"
#include "fatal.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

DEVICE_EMBED_TEXT(example_text, "influenza.ini");

enum {
    DEFAULT_DAYS = 120,
    DEFAULT_SEED = 1,
    DEFAULT_PERSONS = 20000,
    DEFAULT_GENERATED_ROOM_SIZE = 30,
    DEFAULT_INDEX_CASES = 10
};

static const double default_transmissibility = 0.004;
static const double most_transmissibility = 1000;

const char *scenario_example_text(void)
{
    return example_text;
}

static void read_run(struct scenario *scenario, const struct options *options)
{
    config_section_t *run = config_section(scenario->config, "run");
    scenario->title = config_text(run, "title", NULL);
    scenario->days = config_integer(run, "days", 1, MAX_DAYS, DEFAULT_DAYS);
    scenario->seed = config_integer(run, "seed", 0, INT32_MAX, DEFAULT_SEED);
    if (options->days)
        scenario->days = options->days;
    if (options->seed >= 0)
        scenario->seed = options->seed;
}

static void read_population(struct scenario *scenario, const struct options *options)
{
    config_section_t *section = config_section(scenario->config, "population");
    scenario->visits_path = config_path(section, "visits");
    scenario->persons = config_integer(section, "persons", 1, MAX_PERSONS, DEFAULT_PERSONS);
    scenario->population_seed = config_integer(section, "seed", 0, INT32_MAX, DEFAULT_SEED);
    if (scenario->visits_path && config_has(section, "persons"))
        config_reject(section, "persons", "give persons to generate, or visits to read, not both");

    if (options->persons || options->visits_path) {
        free(scenario->visits_path);
        scenario->visits_path = options->persons ? NULL : text_format("%s", options->visits_path);
        scenario->persons = options->persons;
    }
    scenario->room_size = config_integer(section, "room_size", 0, MAX_PERSONS,
                                         scenario->visits_path ? 0 : DEFAULT_GENERATED_ROOM_SIZE);
}

static void read_disease(struct scenario *scenario)
{
    config_section_t *section = config_section(scenario->config, "disease");
    scenario->disease.transmissibility = config_number(
        section, "transmissibility", 0, most_transmissibility, default_transmissibility);
    scenario->index_case_count = config_integer(section, "initial_infections", 1, MAX_PERSONS, 0);
    if (config_has(section, "index_cases") && scenario->index_case_count > 0)
        config_reject(section, "index_cases", "give initial_infections or index_cases, not both");

    bool has_states = config_next(scenario->config, "state", NULL) != NULL;
    disease_read_states(&scenario->disease, has_states ? scenario->config : scenario->example);
}

bool scenario_load(struct scenario *scenario, const struct options *options)
{
    static const char example_name[] = "the example";
    const char *path = options->scenario_path;

    *scenario = (struct scenario){.config = path ? config_load(path)
                                                 : config_parse(example_name, example_text),
                                  .example = config_parse(example_name, example_text)};
    read_run(scenario, options);
    read_population(scenario, options);
    read_disease(scenario);
    policy_read(&scenario->policy, scenario->config);
    return config_finish(scenario->config);
}

void scenario_free(struct scenario *scenario)
{
    config_free(scenario->config);
    config_free(scenario->example);
    free(scenario->visits_path);
    free(scenario->index_cases);
}

static void mark_named_cases(config_section_t *section, const struct population *population,
                             bool *is_chosen)
{
    char *list = text_format("%s", config_text(section, "index_cases", ""));
    for (char *rest = list; rest;) {
        const char *name = text_unquote(strsep(&rest, ","));
        uint32_t person = 0;
        if (population_find_person(population, name, &person))
            is_chosen[person] = true;
        else
            config_reject(section, "index_cases", "there is no person '%s'", name);
    }
    free(list);
}

/* Floyd's sampling: one draw for each, however many are wanted. */
static void mark_random_cases(uint32_t seed, uint32_t wanted, uint32_t persons, bool *is_chosen)
{
    for (uint32_t last = persons - wanted; last < persons; last++) {
        uint32_t person = draw_among(draw(seed, DRAW_INDEX_CASE, last, 0, 0, 0).v[0], last + 1);
        is_chosen[is_chosen[person] ? last : person] = true;
    }
}

static void choose_index_cases(struct scenario *scenario, const struct population *population)
{
    config_section_t *section = config_section(scenario->config, "disease");
    const uint32_t persons = population->person_count;
    uint32_t wanted = scenario->index_case_count;
    if (wanted == 0)
        wanted = persons < 10 * DEFAULT_INDEX_CASES ? 1 : DEFAULT_INDEX_CASES;

    bool *is_chosen = calloc_or_die(persons, sizeof(bool));
    if (config_has(section, "index_cases"))
        mark_named_cases(section, population, is_chosen);
    else if (wanted <= persons)
        mark_random_cases(scenario->seed, wanted, persons, is_chosen);
    else
        config_reject(section, "initial_infections", "there are only %u persons to infect",
                      persons);

    scenario->index_cases = calloc_or_die(persons, sizeof(uint32_t));
    scenario->index_case_count = 0;
    for (uint32_t person = 0; person < persons; person++) {
        if (is_chosen[person])
            scenario->index_cases[scenario->index_case_count++] = person;
    }
    free(is_chosen);
}

bool scenario_meet(struct scenario *scenario, const struct population *population)
{
    if (speaks_for_all()) {
        choose_index_cases(scenario, population);
        policy_find_kinds(&scenario->policy, population);
    }
    if (!as_on_rank_0(config_finish(scenario->config)))
        return false;

    MPI_Bcast(&scenario->index_case_count, 1, MPI_UINT32_T, 0, MPI_COMM_WORLD);
    scenario->index_cases =
        realloc_or_die(scenario->index_cases, scenario->index_case_count, sizeof(uint32_t));
    MPI_Bcast(scenario->index_cases, (int) scenario->index_case_count, MPI_UINT32_T, 0,
              MPI_COMM_WORLD);
    policy_share_kinds(&scenario->policy);
    return true;
}
