/*
 * Opaque handles. They are serial numbers, never reused and never dereferenced, so a stale or
 * invented one is always caught.
 */
#ifndef CUDA_DOUBLE_HANDLE_H
#define CUDA_DOUBLE_HANDLE_H

#include "range_map.h"

/* The handles of one kind of object. */
struct handle_table {
    const char *kind;
    uintptr_t first; /* tables lie far apart, which tells the kinds apart */
    uintptr_t issued;
    struct range_map live;
};

#define HANDLE_TABLE(name, number)                                                                 \
    {                                                                                              \
        .kind = (name), .first = (uintptr_t) (number) << 56                                        \
    }

void *handle_issue(struct handle_table *table, void *object);
void handle_revoke(struct handle_table *table, const void *handle);

/* The object; any other handle breaks a rule. */
void *handle_resolve(const struct handle_table *table, const void *handle);

#endif
