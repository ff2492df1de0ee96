#include "handle.h"

#include "driver.h"
#include "rules.h"

/* Callers may keep flags in the low bits of what they take for a pointer. */
#define SPACING 16

void *handle_issue(struct handle_table *table, void *object)
{
    uintptr_t handle = table->first + SPACING * table->issued++;

    range_map_insert(&table->live, (struct range){handle, 1, object});
    return (void *) handle;
}

void handle_revoke(struct handle_table *table, const void *handle)
{
    range_map_remove(&table->live, (uintptr_t) handle);
}

void *handle_resolve(const struct handle_table *table, const void *handle)
{
    void *object = range_map_find(&table->live, (uintptr_t) handle, 1);
    if (object)
        return object;

    uintptr_t offset = (uintptr_t) handle - table->first;
    if (offset % SPACING == 0 && offset / SPACING < table->issued)
        rule_broken(RULE_DEAD_HANDLE, "%s: %s %p was destroyed, alone or with its context",
                    driver_call()->name, table->kind, handle);
    rule_broken(RULE_UNKNOWN_HANDLE, "%s: %p is no %s", driver_call()->name, handle, table->kind);
}
