#include "host_share.h"

#include "apps/common/kernel_dialect.h"

/* One thread runs the steps here, so it need not pay for atomic sums. */
#undef fetch_and_add
#define fetch_and_add(counter, amount) ((*(counter) += (amount)) - (amount))

#include "steps.h"

#include <stdlib.h>
#include <string.h>

struct host_share {
    struct tables tables;
    struct totals totals;
    const struct thresholds *thresholds;
    uint32_t room_count;
    size_t row_capacity;
};

struct host_share *host_share_open(uint32_t room_count, const struct thresholds *thresholds)
{
    struct host_share *share = calloc_or_die(1, sizeof(*share));
    share->tables.totals = &share->totals;
    share->tables.rooms = calloc_or_die(room_count, sizeof(struct room));
    share->thresholds = thresholds;
    share->room_count = room_count;
    return share;
}

void host_share_close(struct host_share *share)
{
    free(share->tables.rooms);
    free(share->tables.timelines);
    free(share->tables.places);
    free(share->tables.groups);
    free(share);
}

static void clear(struct host_share *share)
{
    share->totals = (struct totals){0};
    memset(share->tables.rooms, 0, share->room_count * sizeof(struct room));
}

void host_share_partition(struct host_share *share, struct visit_list *visits, uint32_t host_limit,
                          struct visit_list *own)
{
    struct room *rooms = share->tables.rooms;
    size_t kept = 0;

    clear(share);
    for (size_t i = 0; i < visits->count; i++)
        rooms[visits->items[i].room].visitors[visits->items[i].role]++;

    for (size_t i = 0; i < visits->count; i++) {
        struct visit visit = visits->items[i];
        uint32_t side = side_of(rooms[visit.room], host_limit);
        if (side == SIDE_HOST)
            *LIST_EXTEND(own, 1) = visit;
        else if (side == SIDE_DEVICE)
            visits->items[kept++] = visit;
    }
    visits->count = kept;
}

static void make_rows(struct host_share *share, size_t count)
{
    struct tables *tables = &share->tables;
    if (count <= share->row_capacity)
        return;

    size_t capacity = share->row_capacity = count + count / 2;
    tables->timelines = realloc_or_die(tables->timelines, capacity, sizeof(struct timeline));
    tables->places = realloc_or_die(tables->places, capacity, sizeof(uint32_t));
    tables->groups = realloc_or_die(tables->groups, capacity, sizeof(uint32_t));
}

void host_share_transmit(struct host_share *share, const struct visit_list *visits, uint32_t seed,
                         uint32_t day, struct infection_list *infections)
{
    /* With a limit of 0, the steps hand no room on. */
    const uint32_t limit = 0;
    if (visits->count == 0)
        return;

    clear(share);
    make_rows(share, visits->count);
    share->tables.visits = visits->items;
    const struct tables tables = share->tables;

    for (uint32_t row = 0; row < visits->count; row++)
        step_unpack(tables, row, visits->items[row]);
    for (uint32_t room = 0; room < share->room_count; room++)
        step_allot(tables, room, limit);
    for (uint32_t row = 0; row < visits->count; row++)
        step_group(tables, row, limit, 0, NULL);

    const uint32_t grouped = share->totals.grouped;
    struct infection *found = LIST_EXTEND(infections, grouped);
    for (uint32_t entry = 0; entry < grouped; entry++)
        step_transmit(tables, entry, seed, day, share->thresholds, found);
    infections->count -= grouped - share->totals.infections;
}
