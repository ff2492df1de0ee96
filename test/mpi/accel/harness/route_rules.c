#include "route_rules.h"

#include "apps/common/fatal.h"
#include "drivers.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    RING_SLOTS = 6,
    POOLS_PER_RING_SLOT = 64,
    LEAST_POOL_FOR_A_RING = 64 * KIB,
    LEAST_CHUNKS_FOR_A_RING = 4,
};

/* What a rank's settings allow. */
static struct rank {
    bool ipc;
    bool gpudirect;
    bool ring;
    bool map;
    size_t ring_size;
    size_t room_for_rings;
} * ranks;

static bool on_one_node;

static bool environment_is(const char *name, const char *value)
{
    const char *given = getenv(name);
    return given && strcmp(given, value) == 0;
}

static size_t ring_size(size_t pool, size_t chunk)
{
    if (pool < LEAST_POOL_FOR_A_RING || pool < LEAST_CHUNKS_FOR_A_RING * chunk)
        return 0;
    size_t slot = pool / POOLS_PER_RING_SLOT;
    return RING_SLOTS * (chunk && chunk < slot ? chunk : slot);
}

static struct rank own_settings(void)
{
    int level;
    MPI_Query_thread(&level);
    bool threads = level == MPI_THREAD_MULTIPLE || environment_is("MPIR_CVAR_ASYNC_PROGRESS", "1");
    bool detects = !environment_is("MPIR_CVAR_ENABLE_GPU", "0") &&
                   !environment_is("MPICH_GPU_SUPPORT_ENABLED", "0");
    const char *transports = getenv("UCX_TLS");
    size_t pool = tool_read("accel_pool_bytes");
    return (struct rank){
        .ipc = tool_size_setting("MPIR_CVAR_ACCEL_IPC") && detects,
        .gpudirect = tool_size_setting("MPIR_CVAR_ACCEL_GPUDIRECT") && transports &&
                     strstr(transports, "cuda"),
        .ring = tool_size_setting("MPIR_CVAR_ACCEL_RING"),
        .map = tool_size_setting("MPIR_CVAR_ACCEL_MAP") && !threads,
        .ring_size = ring_size(pool, tool_size_setting("MPIR_CVAR_ACCEL_CHUNK_SIZE")),
        .room_for_rings = pool / 4 * 3,
    };
}

void route_rules_start(void)
{
    struct rank own = own_settings();
    ranks = calloc_or_die(world_size, sizeof(*ranks));
    MPI_Allgather(&own, sizeof(own), MPI_BYTE, ranks, sizeof(own), MPI_BYTE, MPI_COMM_WORLD);
    on_one_node = !environment_is("MPIR_CVAR_NOLOCAL", "1");
}

void route_rules_stop(void)
{
    free(ranks);
}

size_t route_rules_ring_size(int world_rank)
{
    return ranks[world_rank].ring_size;
}

bool route_rules_opencl_is_unified(void)
{
    unsigned unified = 0;
    opencl_calls().GetDeviceInfo(device_raw_device(test_device(DEVICE_OPENCL_ATTACH)),
                                 CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(unified), &unified, NULL);
    return unified;
}

typedef struct {
    device_kind_t kind;
    unsigned traits;
    const struct rank *rank;
} end_t;

typedef struct {
    end_t from;
    end_t to;
    bool to_own_rank;
    bool within_node;
} path_t;

static bool is_plain(end_t end, device_kind_t kind)
{
    return end.kind == kind && end.traits == 0;
}

static bool by_local_copy(path_t path)
{
    return path.to_own_rank && path.from.kind == path.to.kind && path.from.kind != DEVICE_HOST &&
           !((path.from.traits | path.to.traits) & END_MIXED);
}

static bool by_ipc(path_t path)
{
    bool exports = path.from.kind == DEVICE_CUDA && !(path.from.traits & ~END_GAPS);
    bool imports = (path.to.kind == DEVICE_CUDA && !(path.to.traits & END_MIXED)) ||
                   is_plain(path.to, DEVICE_HOST);
    return path.within_node && !path.to_own_rank && path.from.rank->ipc && path.to.rank->ipc &&
           exports && imports;
}

static bool by_ring(path_t path)
{
    size_t size = path.from.rank->ring_size;
    return path.within_node && path.from.rank->ring && path.to.rank->ring && size > 0 &&
           (path.from.kind != DEVICE_HOST || path.to.kind != DEVICE_HOST) &&
           (path.to.kind != DEVICE_CUDA || size <= path.to.rank->room_for_rings);
}

static bool by_gpudirect(path_t path, end_t own)
{
    return !path.within_node && own.rank->gpudirect && is_plain(own, DEVICE_CUDA);
}

static bool by_mapping(end_t own, bool blocks)
{
    return own.rank->map && blocks &&
           (is_plain(own, DEVICE_OPENCL_ATTACH) || is_plain(own, DEVICE_OPENCL_ATTRIBUTES)) &&
           route_rules_opencl_is_unified();
}

static path_t path_of(message_t message)
{
    path_t path = {
        .from = {message.from, message.from_traits, &ranks[message.sender]},
        .to = {message.to, message.to_traits, &ranks[message.receiver]},
        .to_own_rank = message.sender == message.receiver,
        .within_node = on_one_node || message.sender == message.receiver,
    };
    if (message.packed)
        path.from = (end_t){DEVICE_HOST, 0, path.from.rank};
    return path;
}

static route_t first_without_an_obstacle(message_t message, bool sends)
{
    path_t path = path_of(message);
    end_t own = sends ? path.from : path.to;
    const struct {
        route_t route;
        bool possible;
    } order[] = {
        {ROUTE_LOCAL_COPY, by_local_copy(path)},
        {ROUTE_IPC, by_ipc(path)},
        {ROUTE_RING, by_ring(path)},
        {ROUTE_GPUDIRECT, by_gpudirect(path, own)},
        {ROUTE_MAPPED, by_mapping(own, message.blocks)},
    };

    route_t routes = 0;
    for (int i = 0; i < COUNT_OF(order); i++) {
        if (!order[i].possible || (order[i].route & message.barred))
            continue;
        routes |= order[i].route;
        if (!(order[i].route & message.doubtful))
            return routes;
        /* Chunks that get no slot are staged, whatever else could have been done. */
        if (order[i].route == ROUTE_RING)
            break;
    }
    return routes | ROUTE_PIPELINE;
}

route_t route_rules_choose(message_t message, bool sends)
{
    CHECK_EQ(sends ? message.sender : message.receiver, world_rank);
    route_t routes = message.route;
    if (!routes && message.size <= message_eager_size(message.sender))
        routes = ROUTE_PIPELINE;
    if (!routes)
        routes = first_without_an_obstacle(message, sends);
    return routes & (sends ? ROUTES_OF_SENDS | ROUTE_LOCAL_COPY : ~ROUTES_OF_SENDS);
}
