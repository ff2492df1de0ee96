/* The steps of steps.h as kernels. Each starts with the tables and the number of its items. */
#ifndef __OPENCL_VERSION__
#include "apps/episim/steps.h"
#endif

#define TABLE_PARAMETERS                                                                           \
    GLOBAL struct totals *totals, GLOBAL struct room *rooms, GLOBAL struct visit *visits,          \
        GLOBAL struct timeline *timelines, GLOBAL uint32_t *places, GLOBAL uint32_t *groups
#define DECLARE_TABLES(name) struct tables name = {totals, rooms, visits, timelines, places, groups}

KERNEL void episim_clear(TABLE_PARAMETERS, uint32_t count)
{
    DECLARE_TABLES(tables);
    struct totals nothing = {0, 0, 0};
    struct room empty = {{0, 0}, 0};
    if (work_item() == 0)
        AT(tables.totals) = nothing;
    if (work_item() < count)
        AT(tables.rooms + work_item()) = empty;
}

/* The source may be the rows themselves. */
KERNEL void episim_unpack(TABLE_PARAMETERS, uint32_t count, GLOBAL const struct visit *source,
                          uint32_t first_row)
{
    DECLARE_TABLES(tables);
    if (work_item() < count)
        step_unpack(tables, first_row + work_item(), AT(source + work_item()));
}

KERNEL void episim_allot(TABLE_PARAMETERS, uint32_t count, uint32_t host_limit)
{
    DECLARE_TABLES(tables);
    if (work_item() < count)
        step_allot(tables, work_item(), host_limit);
}

KERNEL void episim_group(TABLE_PARAMETERS, uint32_t count, uint32_t host_limit, uint32_t hands_over,
                         GLOBAL struct visit *handed_over)
{
    DECLARE_TABLES(tables);
    if (work_item() < count)
        step_group(tables, work_item(), host_limit, hands_over, handed_over);
}

KERNEL void episim_transmit(TABLE_PARAMETERS, uint32_t count, uint32_t seed, uint32_t day,
                            GLOBAL const struct thresholds *thresholds,
                            GLOBAL struct infection *infections)
{
    DECLARE_TABLES(tables);
    if (work_item() < count)
        step_transmit(tables, work_item(), seed, day, thresholds, infections);
}
