#include "util/id_map.h"

#include "util/status.h"

#include <search.h>

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *) left, b = *(const uint64_t *) right;

    return (a > b) - (a < b);
}

void id_map_add(id_map_t *map, uint64_t *id)
{
    if (!tsearch(id, &map->root, compare))
        accel_die("out of host memory");
}

void id_map_remove(id_map_t *map, uint64_t id)
{
    tdelete(&id, &map->root, compare);
}

void *id_map_find(const id_map_t *map, uint64_t id)
{
    void *const *node = tfind(&id, &map->root, compare);

    return node ? *node : NULL;
}

void id_map_clear(id_map_t *map, void (*destroy)(void *object))
{
    tdestroy(map->root, destroy);
    map->root = NULL;
}
