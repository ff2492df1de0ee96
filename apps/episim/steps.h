/*
 * The steps of computeInteractions, each for one item. The kernels call them on the device, and
 * host_share.c on the host. Items may run in any order: that moves rows within a group and
 * infections within their list, but changes no infection.
 */
#ifndef EPISIM_STEPS_H
#define EPISIM_STEPS_H

#ifdef __OPENCL_VERSION__
#define count_bits(word) popcount(word)
#else
#include "draws.h"
#include "visit.h"
#define count_bits(word) ((uint32_t) __builtin_popcount(word))
#endif

enum {
    WORD_SLOTS = 32,
    TIMELINE_WORDS = DAY_SLOTS / WORD_SLOTS
};

/* A row of the person-timeline matrix: a bit for each slot of the day. */
struct timeline {
    uint32_t words[TIMELINE_WORDS];
};

struct room {
    uint32_t visitors[ROLE_COUNT];
    uint32_t first; /* where its group starts, with the infectious visitors */
};

struct totals {
    uint32_t grouped;
    uint32_t handed_over;
    uint32_t infections;
};

struct tables {
    GLOBAL struct totals *totals;
    GLOBAL struct room *rooms;
    /* By row. A place is the visit's number among those of its room and role. */
    GLOBAL struct visit *visits;
    GLOBAL struct timeline *timelines;
    GLOBAL uint32_t *places;
    /* The rows, room by room. */
    GLOBAL uint32_t *groups;
};

enum {
    SIDE_NONE,
    SIDE_HOST,
    SIDE_DEVICE
};

FUNCTION uint32_t room_size(struct room room)
{
    return room.visitors[ROLE_INFECTIOUS] + room.visitors[ROLE_SUSCEPTIBLE];
}

/* The populous rooms suit the device. One without a pair that could transmit needs nobody. */
FUNCTION uint32_t side_of(struct room room, uint32_t host_limit)
{
    if (room.visitors[ROLE_INFECTIOUS] == 0 || room.visitors[ROLE_SUSCEPTIBLE] == 0)
        return SIDE_NONE;
    return room_size(room) <= host_limit ? SIDE_HOST : SIDE_DEVICE;
}

FUNCTION uint32_t slots_before(uint32_t slot, uint32_t word)
{
    uint32_t first = word * WORD_SLOTS;
    return slot <= first ? 0 : slot - first >= WORD_SLOTS ? ~0U : (1U << (slot - first)) - 1;
}

FUNCTION void step_unpack(struct tables tables, uint32_t row, struct visit visit)
{
    struct timeline timeline;
    for (uint32_t word = 0; word < TIMELINE_WORDS; word++)
        timeline.words[word] =
            slots_before(visit.end_slot, word) & ~slots_before(visit.first_slot, word);

    AT(tables.visits + row) = visit;
    AT(tables.timelines + row) = timeline;
    AT(tables.places + row) = fetch_and_add(tables.rooms[visit.room].visitors + visit.role, 1);
}

/* Gives a room its range: among the groups, or among the visits that are handed to the host. */
FUNCTION void step_allot(struct tables tables, uint32_t index, uint32_t host_limit)
{
    struct room room = AT(tables.rooms + index);
    uint32_t side = side_of(room, host_limit);
    if (side == SIDE_NONE)
        return;

    GLOBAL uint32_t *total =
        side == SIDE_DEVICE ? &tables.totals->grouped : &tables.totals->handed_over;
    AT(&tables.rooms[index].first) = fetch_and_add(total, room_size(room));
}

FUNCTION uint32_t place_in_range(struct tables tables, uint32_t row, struct visit visit,
                                 struct room room)
{
    uint32_t ahead = visit.role == ROLE_SUSCEPTIBLE ? room.visitors[ROLE_INFECTIOUS] : 0;
    return room.first + ahead + AT(tables.places + row);
}

FUNCTION void step_group(struct tables tables, uint32_t row, uint32_t host_limit,
                         uint32_t hands_over, GLOBAL struct visit *handed_over)
{
    struct visit visit = AT(tables.visits + row);
    struct room room = AT(tables.rooms + visit.room);
    uint32_t side = side_of(room, host_limit);

    if (side == SIDE_DEVICE)
        AT(tables.groups + place_in_range(tables, row, visit, room)) = row;
    else if (side == SIDE_HOST && hands_over)
        AT(handed_over + place_in_range(tables, row, visit, room)) = visit;
}

/* The slots that two visits share are consecutive. Returns how many, and the first in *first. */
FUNCTION uint32_t shared_slots(struct timeline own, struct timeline other, uint32_t *first)
{
    uint32_t count = 0;
    for (uint32_t word = TIMELINE_WORDS; word-- > 0;) {
        uint32_t both = own.words[word] & other.words[word];
        count += count_bits(both);
        if (both)
            *first = word * WORD_SLOTS + count_bits(~both & (both - 1));
    }
    return count;
}

/* Of two infections of one person, the one that counts. */
FUNCTION int comes_before(struct infection a, struct infection b)
{
    if (a.slot != b.slot)
        return a.slot < b.slot;
    return a.infector != b.infector ? a.infector < b.infector : a.room < b.room;
}

/* Tries a grouped visit against each infectious one in its room, and lists the first success. */
FUNCTION void step_transmit(struct tables tables, uint32_t entry, uint32_t seed, uint32_t day,
                            GLOBAL const struct thresholds *thresholds,
                            GLOBAL struct infection *infections)
{
    uint32_t row = AT(tables.groups + entry);
    struct visit visit = AT(tables.visits + row);
    if (visit.role != ROLE_SUSCEPTIBLE)
        return;

    struct room room = AT(tables.rooms + visit.room);
    struct timeline timeline = AT(tables.timelines + row);
    struct infection earliest = {visit.person, DAY_SLOTS, 0, visit.room};

    for (uint32_t i = 0; i < room.visitors[ROLE_INFECTIOUS]; i++) {
        uint32_t other_row = AT(tables.groups + room.first + i);
        uint32_t first = 0;
        uint32_t shared = shared_slots(timeline, AT(tables.timelines + other_row), &first);
        if (shared == 0)
            continue;

        struct visit other = AT(tables.visits + other_row);
        GLOBAL const uint32_t *within =
            thresholds[other.level * SUSCEPTIBLE_LEVELS + visit.level].within;
        uint32_t word = draw(seed, DRAW_CONTACT, day, visit.person, other.person, first).v[0];
        if (word >= AT(within + shared))
            continue;

        struct infection infection = {visit.person, first, other.person, visit.room};
        while (word >= AT(within + (infection.slot - first + 1)))
            infection.slot++;
        if (comes_before(infection, earliest))
            earliest = infection;
    }
    if (earliest.slot < DAY_SLOTS)
        AT(infections + fetch_and_add(&tables.totals->infections, 1)) = earliest;
}

#endif
