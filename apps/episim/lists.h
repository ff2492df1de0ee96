/* Lists on the host that keep their memory from day to day. A zeroed one is empty. */
#ifndef EPISIM_LISTS_H
#define EPISIM_LISTS_H

#include "fatal.h"
#include "visit.h"

#include <stddef.h>

struct visit_list {
    struct visit *items;
    size_t count;
    size_t capacity;
};

struct infection_list {
    struct infection *items;
    size_t count;
    size_t capacity;
};

static inline void *with_room_for(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    *capacity = wanted + wanted / 2;
    return realloc_or_die(items, *capacity, item_size);
}

/* For any struct with these three members. Returns the first of `more` new, undefined items. */
#define LIST_EXTEND(list, more)                                                                    \
    ((list)->count += (more),                                                                      \
     (list)->items =                                                                               \
         with_room_for((list)->items, &(list)->capacity, (list)->count, sizeof(*(list)->items)),   \
     (list)->items + (list)->count - (more))

#endif
