/* What this process has moved, and how: the source of the report and of MPI_T's variables. */

#ifndef UTIL_COUNTERS_H
#define UTIL_COUNTERS_H

#include "util/pinned_pool/pinned_pool.h"

typedef enum {
    ACCEL_ROUTE_EAGER_SEND,
    ACCEL_ROUTE_PIPELINE_SEND,
    ACCEL_ROUTE_PIPELINE_RECV,
    ACCEL_ROUTE_WRITE_BEHIND_RECV,
    ACCEL_ROUTE_LOCAL_COPY,
    ACCEL_ROUTE_COUNT
} accel_route_t;

typedef struct {
    struct {
        unsigned long long messages;
        unsigned long long bytes;
    } routes[ACCEL_ROUTE_COUNT];
    unsigned long long pageable_chunks; /* device copies for which the pool had no slot */
    unsigned long long device_copies;
    unsigned long long kernel_launches;
    unsigned long long block_list_bytes; /* on devices now */
    pinned_pool_usage_t pool;
} accel_counters_t;

extern accel_counters_t accel_counters;

void accel_count_message(accel_route_t route, size_t bytes);

#endif
