/* The shares and sizes here are round figures of a plausible order, and describe no real place. */
#include "generator.h"

#include "calendar.h"
#include "draws.h"
#include "fatal.h"
#include "visit.h"

#include <math.h>
#include <stdlib.h>

enum {
    HOUR = 60 / SLOT_MINUTES,
    MAX_ACTIVITIES = 6,

    WORKING_PERCENT = 65,
    SECOND_IS_ADULT_PERCENT = 85,
    LATER_IS_ADULT_PERCENT = 20,
    SHOPPING_PERCENT = 30
};

/* Of households with 1, 2, ... members. */
static const int household_percents[] = {28, 35, 15, 13, 6, 2, 1};

enum occupation {
    PUPIL,
    WORKER,
    AT_HOME,
    ANYBODY
};

/* Sizes follow Pareto's law, up to `most`. */
struct venue {
    const char *kind;
    enum occupation visitors;
    uint32_t reach; /* one draws its visitors from about this many who live near each other */
    double least;
    double most;
    double exponent;
};

static const struct venue schools = {"school", PUPIL, 0, 100, 3000, 1.5};
static const struct venue workplaces = {"work", WORKER, 100000, 3, 10000, 1.1};
static const struct venue shops = {"shop", ANYBODY, 20000, 40, 5000, 1.3};

struct life {
    uint32_t home;
    uint32_t daytime;
    uint32_t shop;
    enum occupation occupation;
};

struct generator {
    struct population *population;
    struct life *lives;
    uint32_t seed;
    uint64_t words_drawn;
    philox4x32_ctr_t words;
};

static uint32_t next_word(struct generator *generator)
{
    uint64_t block = generator->words_drawn / 4;
    if (generator->words_drawn % 4 == 0)
        generator->words =
            draw(generator->seed, DRAW_POPULATION, (uint32_t) block, block >> 32, 0, 0);
    return generator->words.v[generator->words_drawn++ % 4];
}

static uint32_t between(struct generator *generator, uint32_t least, uint32_t most)
{
    return least + draw_among(next_word(generator), most - least + 1);
}

static bool happens(struct generator *generator, uint32_t percent)
{
    return between(generator, 0, 99) < percent;
}

/* Each location has a visitor, and a person has at most three locations. */
static uint32_t add_location(struct population *population, int kind)
{
    population->location_kinds[population->location_count] = (uint8_t) kind;
    return population->location_count++;
}

static int household_size(struct generator *generator)
{
    int size = 1;
    for (int left = (int) between(generator, 0, 99); left >= household_percents[size - 1]; size++)
        left -= household_percents[size - 1];
    return size;
}

static enum occupation occupation_of(struct generator *generator, int member)
{
    if (member > 0 &&
        !happens(generator, member == 1 ? SECOND_IS_ADULT_PERCENT : LATER_IS_ADULT_PERCENT))
        return PUPIL;
    return happens(generator, WORKING_PERCENT) ? WORKER : AT_HOME;
}

static void make_households(struct generator *generator)
{
    const uint32_t person_count = generator->population->person_count;

    for (uint32_t person = 0; person < person_count;) {
        uint32_t home = add_location(generator->population, KIND_HOME);
        int size = household_size(generator);
        for (int member = 0; member < size && person < person_count; member++)
            generator->lives[person++] =
                (struct life){.home = home, .occupation = occupation_of(generator, member)};
    }
}

static uint32_t venue_size(struct generator *generator, const struct venue *venue)
{
    double uniform = (next_word(generator) + 1.0) / 0x1p32;
    return (uint32_t) fmin(venue->least * pow(uniform, -1 / venue->exponent), venue->most);
}

/* The catchments overlap, so no district is cut off from the next. */
static void shuffle_within(struct generator *generator, uint32_t *persons, uint32_t count,
                           uint32_t reach)
{
    for (uint32_t i = 1; i < count; i++) {
        uint32_t other = between(generator, i > reach ? i - reach : 0, i);
        uint32_t person = persons[i];
        persons[i] = persons[other];
        persons[other] = person;
    }
}

static void make_venues(struct generator *generator, const struct venue *venue)
{
    struct population *population = generator->population;
    const int kind = population_add_kind(population, venue->kind);
    uint32_t *visitors = calloc_or_die(population->person_count, sizeof(uint32_t));
    uint32_t count = 0;

    for (uint32_t person = 0; person < population->person_count; person++) {
        if (venue->visitors == ANYBODY || venue->visitors == generator->lives[person].occupation)
            visitors[count++] = person;
    }
    if (venue->reach > 0)
        shuffle_within(generator, visitors, count, venue->reach);

    for (uint32_t i = 0; i < count;) {
        uint32_t location = add_location(population, kind);
        for (uint32_t left = venue_size(generator, venue); left > 0 && i < count; left--) {
            struct life *life = &generator->lives[visitors[i++]];
            *(venue->visitors == ANYBODY ? &life->shop : &life->daytime) = location;
        }
    }
    free(visitors);
}

/* A schedule as it is written, from midnight on. */
struct diary {
    const struct population *population;
    struct activity *next;
    uint32_t home;
    uint32_t now;
};

static void note(struct diary *diary, uint32_t location, uint32_t until, unsigned days)
{
    if (days)
        *diary->next++ = (struct activity){location, diary->now, until, days,
                                           diary->population->location_kinds[location]};
}

/* At the location on those days, and at home on the others. */
static void spend(struct diary *diary, uint32_t location, uint32_t until, unsigned days)
{
    note(diary, location, until, days);
    note(diary, diary->home, until, ALL_DAYS & ~days);
    diary->now = until;
}

static void write_schedule(struct generator *generator, struct life life, struct diary *diary)
{
    if (life.occupation == PUPIL) {
        spend(diary, life.home, 8 * HOUR, ALL_DAYS);
        spend(diary, life.daytime, 15 * HOUR, WORKING_DAYS);
    } else if (life.occupation == WORKER) {
        spend(diary, life.home, between(generator, 7 * HOUR, 10 * HOUR), ALL_DAYS);
        spend(diary, life.daytime, diary->now + between(generator, 6 * HOUR, 9 * HOUR),
              WORKING_DAYS);
    } else {
        spend(diary, life.home, between(generator, 9 * HOUR, 18 * HOUR), ALL_DAYS);
    }

    unsigned shopping_days = 1U << between(generator, 0, WEEK_DAYS - 1);
    for (int weekday = 0; weekday < WEEK_DAYS; weekday++)
        shopping_days |= (unsigned) happens(generator, SHOPPING_PERCENT) << weekday;
    spend(diary, life.shop, diary->now + between(generator, HOUR / 2, 2 * HOUR), shopping_days);
    spend(diary, life.home, DAY_SLOTS, ALL_DAYS);
}

void generate_population(struct population *population, uint32_t person_count, uint32_t seed)
{
    struct generator generator = {.population = population,
                                  .lives = calloc_or_die(person_count, sizeof(struct life)),
                                  .seed = seed};
    population->person_count = person_count;
    population->location_kinds = calloc_or_die(person_count, 3);
    population->starts = calloc_or_die(person_count + 1, sizeof(uint32_t));
    population->activities = calloc_or_die(person_count, MAX_ACTIVITIES * sizeof(struct activity));

    make_households(&generator);
    make_venues(&generator, &schools);
    make_venues(&generator, &workplaces);
    make_venues(&generator, &shops);

    for (uint32_t person = 0; person < person_count; person++) {
        struct diary diary = {.population = population,
                              .next = population->activities + population->starts[person],
                              .home = generator.lives[person].home};
        write_schedule(&generator, generator.lives[person], &diary);
        population->starts[person + 1] = (uint32_t) (diary.next - population->activities);
    }
    free(generator.lives);
}
