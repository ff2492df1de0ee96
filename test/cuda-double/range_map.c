#include "range_map.h"

#include <string.h>

#include "rules.h"

static size_t first_ending_after(const struct range_map *map, uintptr_t address)
{
    size_t low = 0, high = map->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (map->ranges[middle].base + map->ranges[middle].size > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void *range_map_find(const struct range_map *map, uintptr_t base, size_t size)
{
    size_t i = first_ending_after(map, base);

    return i < map->count && map->ranges[i].base < base + size ? map->ranges[i].value : NULL;
}

void range_map_insert(struct range_map *map, struct range range)
{
    if (map->count == map->capacity) {
        map->capacity = 2 * map->capacity + 16;
        map->ranges = reallocate(map->ranges, map->capacity * sizeof(range));
    }

    size_t i = first_ending_after(map, range.base);
    memmove(&map->ranges[i + 1], &map->ranges[i], (map->count - i) * sizeof(range));
    map->ranges[i] = range;
    map->count++;
}

void range_map_remove(struct range_map *map, uintptr_t base)
{
    size_t i = first_ending_after(map, base);

    if (i == map->count || map->ranges[i].base != base)
        return;
    map->count--;
    memmove(&map->ranges[i], &map->ranges[i + 1], (map->count - i) * sizeof(struct range));
}
