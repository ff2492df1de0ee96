#include "population.h"

#include "fatal.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

void population_init(struct population *population)
{
    *population = (struct population){0};
    population_add_kind(population, "home");
    population_add_kind(population, "other");
}

void population_free(struct population *population)
{
    free(population->starts);
    free(population->activities);
    free(population->location_kinds);
    free(population->room_locations);
    names_free(&population->persons);
    names_free(&population->locations);
    for (int kind = 0; kind < population->kind_count; kind++)
        free(population->kinds[kind]);
}

int population_find_kind(const struct population *population, const char *name)
{
    for (int kind = 0; kind < population->kind_count; kind++) {
        if (text_same_name(population->kinds[kind], name))
            return kind;
    }
    return -1;
}

int population_add_kind(struct population *population, const char *name)
{
    int kind = population_find_kind(population, name);
    if (kind >= 0 || population->kind_count == MAX_KINDS)
        return kind;
    population->kinds[population->kind_count] = text_format("%s", name);
    return population->kind_count++;
}

bool population_find_person(const struct population *population, const char *name, uint32_t *person)
{
    if (population->persons.count > 0)
        return names_find(&population->persons, name, person);

    unsigned long long number = strtoull(name, NULL, 10);
    *person = (uint32_t) number;
    return name[0] != '\0' && name[strspn(name, "0123456789")] == '\0' &&
           number < population->person_count;
}

struct door {
    uint32_t visitors;
    uint32_t last_visitor; /* plus 1 */
    uint32_t first_room;
    uint32_t room_count;
};

/* Persons come in order, so one who comes again was the last. Returns the visitor's number. */
static uint32_t admit(struct door *door, uint32_t person)
{
    door->visitors += door->last_visitor != person + 1;
    door->last_visitor = person + 1;
    return door->visitors - 1;
}

static void number_rooms(struct population *population, struct door *doors, uint32_t room_size)
{
    for (uint32_t location = 0; location < population->location_count; location++) {
        uint32_t visitors = doors[location].visitors;
        uint32_t rooms = room_size && visitors > room_size ? (visitors - 1) / room_size + 1 : 1;
        doors[location] = (struct door){.first_room = population->room_count, .room_count = rooms};
        population->room_count += rooms;
    }

    population->room_locations = calloc_or_die(population->room_count, sizeof(uint32_t));
    for (uint32_t location = 0; location < population->location_count; location++) {
        for (uint32_t i = 0; i < doors[location].room_count; i++)
            population->room_locations[doors[location].first_room + i] = location;
    }
}

void population_make_rooms(struct population *population, uint32_t room_size)
{
    struct door *doors = calloc_or_die(population->location_count, sizeof(*doors));
    struct activity *activities = population->activities;
    const uint32_t *starts = population->starts;

    for (uint32_t person = 0; person < population->person_count; person++) {
        for (uint32_t a = starts[person]; a < starts[person + 1]; a++)
            admit(&doors[activities[a].place], person);
    }
    number_rooms(population, doors, room_size);

    for (uint32_t person = 0; person < population->person_count; person++) {
        for (uint32_t a = starts[person]; a < starts[person + 1]; a++) {
            struct door *door = &doors[activities[a].place];
            activities[a].place = door->first_room + admit(door, person) % door->room_count;
        }
    }
    free(doors);
}
