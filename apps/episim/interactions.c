#include "interactions.h"

#include "inbox.h"
#include "phases.h"

#include <stdlib.h>

enum {
    FIRST_HOST_LIMIT = 16,
    LEAST_HOST_LIMIT = 2
};

/* A wait for the device that is shorter than this part of the CPU's time is only its latency. */
static const double negligible_wait = 0.1;

static bool partitions_on(const struct options *options, enum partition where)
{
    return options->is_cooperative && options->partition == where;
}

bool interactions_open(struct interactions *interactions, const struct options *options,
                       device_t *device, uint32_t room_count, uint32_t row_capacity,
                       const struct thresholds *thresholds)
{
    const bool hands_over = partitions_on(options, PARTITION_DEVICE);
    if (!device_share_fits(device, row_capacity, hands_over))
        return false;

    *interactions = (struct interactions){.options = options};
    device_share_open(&interactions->device, device, room_count, row_capacity, hands_over,
                      thresholds);
    if (options->is_cooperative) {
        interactions->host = host_share_open(room_count, thresholds);
        interactions->host_limit = options->cpu_rooms ? options->cpu_rooms : FIRST_HOST_LIMIT;
    }
    return true;
}

void interactions_close(struct interactions *interactions)
{
    device_share_close(&interactions->device);
    if (interactions->host)
        host_share_close(interactions->host);
    free(interactions->arrived.items);
    free(interactions->for_host.items);
    free(interactions->infections.items);
}

void interactions_clear(struct interactions *interactions)
{
    interactions->arrived.count = 0;
    interactions->for_host.count = 0;
    interactions->infections.count = 0;
    device_share_clear(&interactions->device);
}

static void partition_on_cpu(struct interactions *interactions)
{
    if (!interactions->options->movement->receives_on_host)
        device_share_download(&interactions->device, &interactions->arrived);
    host_share_partition(interactions->host, &interactions->arrived, interactions->host_limit,
                         &interactions->for_host);
}

/* Moves the limit towards the point where both sides finish together. No result depends on it. */
static void rebalance(struct interactions *interactions, double host_seconds, double wait_seconds)
{
    uint32_t *limit = &interactions->host_limit;
    uint32_t step = *limit / 4 + 1;

    if (wait_seconds > negligible_wait * host_seconds) {
        if (interactions->device.grouped > 0)
            *limit += step;
    } else if (*limit >= LEAST_HOST_LIMIT + step) {
        *limit -= step;
    }
}

static void transmit(struct interactions *interactions, uint32_t seed, uint32_t day)
{
    device_share_transmit(&interactions->device, seed, day);
    double started = MPI_Wtime();
    if (interactions->host)
        host_share_transmit(interactions->host, &interactions->for_host, seed, day,
                            &interactions->infections);
    double host_done = MPI_Wtime();
    device_share_collect(&interactions->device, &interactions->infections);

    if (interactions->host && !interactions->options->cpu_rooms)
        rebalance(interactions, host_done - started, MPI_Wtime() - host_done);
    interactions->device_visits += interactions->device.grouped;
    interactions->host_visits += interactions->for_host.count;
}

void compute_interactions(struct interactions *interactions, uint32_t seed, uint32_t day,
                          timers_t *timers)
{
    const struct options *options = interactions->options;
    struct device_share *device = &interactions->device;

    timers_enter(timers, PHASE_GROUP);
    if (partitions_on(options, PARTITION_CPU))
        partition_on_cpu(interactions);

    timers_enter(timers, PHASE_UNPACK);
    if (!options->movement->unpacks_on_arrival)
        device_share_upload(device, &interactions->arrived);
    device_stream_wait(device->stream);

    timers_enter(timers, PHASE_GROUP);
    device_share_group(device, interactions->host_limit,
                       partitions_on(options, PARTITION_DEVICE) ? &interactions->for_host : NULL);

    timers_enter(timers, PHASE_TRANSMIT);
    transmit(interactions, seed, day);
}
