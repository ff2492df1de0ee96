#include "mpiimpl.h"

#include "mpi/init/report.h"
#include "util/counters.h"

#define ROUTE(name, description)                                                                   \
    {                                                                                              \
        name, "accel_" name "_messages", "accel_" name "_bytes", description                       \
    }

/* MPI_T keeps the pointers to the names. */
static const struct {
    const char *name, *messages, *bytes, *description;
} routes[ACCEL_ROUTE_COUNT] = {
    [ACCEL_ROUTE_EAGER_SEND] = ROUTE("eager_send", "Sent from a device in one piece"),
    [ACCEL_ROUTE_PIPELINE_SEND] = ROUTE("pipeline_send", "Sent through the pipeline"),
    [ACCEL_ROUTE_PIPELINE_RECV] = ROUTE("pipeline_recv", "Received through the pipeline"),
    [ACCEL_ROUTE_WRITE_BEHIND_RECV] =
        ROUTE("write_behind_recv", "Written to a device as an ordinary message arrived"),
    [ACCEL_ROUTE_LOCAL_COPY] = ROUTE("local_copy", "Copied to or from a device within the process"),
};

static void publish(MPIR_T_pvar_class_t class, const char *name, const unsigned long long *value,
                    const char *description)
{
    int flags = MPIR_T_PVAR_FLAG_READONLY | MPIR_T_PVAR_FLAG_CONTINUOUS;

    /* This makes a new handle count from zero. */
    if (class == MPI_T_PVAR_CLASS_COUNTER)
        flags |= MPIR_T_PVAR_FLAG_SUM;
    MPIR_T_PVAR_REGISTER_impl(class, MPI_UNSIGNED_LONG_LONG, name, (void *) value, 1,
                              MPI_T_ENUM_NULL, MPI_T_VERBOSITY_USER_BASIC, MPI_T_BIND_NO_OBJECT,
                              flags, NULL, NULL, "ACCEL", description);
}

void MPIR_Accel_publish_counters(void)
{
    const pinned_pool_usage_t *pool = &accel_counters.pool;

    for (accel_route_t route = 0; route < ACCEL_ROUTE_COUNT; route++) {
        publish(MPI_T_PVAR_CLASS_COUNTER, routes[route].messages,
                &accel_counters.routes[route].messages, routes[route].description);
        publish(MPI_T_PVAR_CLASS_COUNTER, routes[route].bytes, &accel_counters.routes[route].bytes,
                routes[route].description);
    }
    publish(MPI_T_PVAR_CLASS_COUNTER, "accel_pageable_chunks", &accel_counters.pageable_chunks,
            "Chunks for which the pool had no slot");
    publish(MPI_T_PVAR_CLASS_COUNTER, "accel_device_copies", &accel_counters.device_copies,
            "Copies of the program's data that were given to a driver");
    publish(MPI_T_PVAR_CLASS_COUNTER, "accel_kernel_launches", &accel_counters.kernel_launches,
            "Launches of the packing kernels");
    publish(MPI_T_PVAR_CLASS_GENERIC, "accel_block_list_bytes", &accel_counters.block_list_bytes,
            "Device memory that holds the block lists of datatypes");
    publish(MPI_T_PVAR_CLASS_GENERIC, "accel_pool_bytes", &pool->budget, "The size of the pool");
    publish(MPI_T_PVAR_CLASS_GENERIC, "accel_pool_pinned_bytes", &pool->pinned,
            "How much of the pool is pinned");
    publish(MPI_T_PVAR_CLASS_GENERIC, "accel_pool_used_bytes", &pool->used,
            "How much of the pool is in use");
    publish(MPI_T_PVAR_CLASS_GENERIC, "accel_pool_high_water_bytes", &pool->high_water,
            "The most of the pool that has been in use at once");
}

void MPIR_Accel_report(void)
{
    const pinned_pool_usage_t *pool = &accel_counters.pool;
    int rank = MPIR_Process.rank;

    for (accel_route_t route = 0; route < ACCEL_ROUTE_COUNT; route++) {
        if (accel_counters.routes[route].messages > 0)
            fprintf(stderr, "mpi-accel rank %d: %s: %llu messages, %llu bytes\n", rank,
                    routes[route].name, accel_counters.routes[route].messages,
                    accel_counters.routes[route].bytes);
    }
    fprintf(stderr, "mpi-accel rank %d: pool: %llu bytes, %llu pinned, high-water mark %llu\n",
            rank, pool->budget, pool->pinned, pool->high_water);
    if (accel_counters.kernel_launches > 0)
        fprintf(stderr, "mpi-accel rank %d: datatypes: %llu kernel launches\n", rank,
                accel_counters.kernel_launches);
    if (accel_counters.pageable_chunks > 0)
        fprintf(stderr, "mpi-accel rank %d: no slot in the pool for %llu chunks\n", rank,
                accel_counters.pageable_chunks);
}
