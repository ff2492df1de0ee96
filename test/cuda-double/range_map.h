/* Disjoint address ranges in ascending order, each with a value. All zeros is an empty map. */
#ifndef CUDA_DOUBLE_RANGE_MAP_H
#define CUDA_DOUBLE_RANGE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct range {
    uintptr_t base;
    size_t size;
    void *value;
};

struct range_map {
    struct range *ranges;
    size_t count;
    size_t capacity;
};

/* The value of the lowest range that shares a byte with [base, base + size), or NULL. */
void *range_map_find(const struct range_map *map, uintptr_t base, size_t size);

void range_map_insert(struct range_map *map, struct range range);

/* Removes the range that starts at `base`, if there is one. */
void range_map_remove(struct range_map *map, uintptr_t base);

#endif
