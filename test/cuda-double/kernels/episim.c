/* The kernels of episim. */
#include "../kernel.h"

#include "apps/episim/episim.cl"

#define TABLE_TYPES                                                                                \
    struct totals *, struct room *, struct visit *, struct timeline *, uint32_t *, uint32_t *

HOST_BUILD(episim_clear, TABLE_TYPES, uint32_t);
HOST_BUILD(episim_unpack, TABLE_TYPES, uint32_t, const struct visit *, uint32_t);
HOST_BUILD(episim_allot, TABLE_TYPES, uint32_t, uint32_t);
HOST_BUILD(episim_group, TABLE_TYPES, uint32_t, uint32_t, uint32_t, struct visit *);
HOST_BUILD(episim_transmit, TABLE_TYPES, uint32_t, uint32_t, uint32_t, const struct thresholds *,
           struct infection *);
