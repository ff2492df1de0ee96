/* A set of objects, each found by the uint64_t that is its first member. */

#ifndef UTIL_ID_MAP_H
#define UTIL_ID_MAP_H

#include <stdint.h>

/* Empty when zeroed. */
typedef struct {
    void *root;
} id_map_t;

/* `id` is the object's first member, and must not be in the map yet. */
void id_map_add(id_map_t *map, uint64_t *id);
void id_map_remove(id_map_t *map, uint64_t id);

/* The object, or NULL. */
void *id_map_find(const id_map_t *map, uint64_t id);

void id_map_clear(id_map_t *map, void (*destroy)(void *object));

#endif
