#include "util/routes.h"

bool accel_plan_is_sound(const accel_plan_t *plan)
{
    for (accel_route_t route = 0; route < ACCEL_ROUTE_COUNT; route++) {
        if (plan->obstacles[route] >= ACCEL_OBSTACLE_COUNT)
            return false;
    }
    return true;
}

accel_route_t accel_plan_route(const accel_plan_t *plan)
{
    accel_route_t route = 0;

    while (route < ACCEL_ROUTE_PIPELINE && plan->obstacles[route])
        route++;
    return route;
}

void accel_plan_note(accel_plan_t *plan, accel_route_t route, accel_obstacle_t obstacle)
{
    if (!plan->obstacles[route])
        plan->obstacles[route] = obstacle;
}

void accel_plan_leave_only_pipeline(accel_plan_t *plan, accel_obstacle_t obstacle)
{
    for (accel_route_t route = 0; route < ACCEL_ROUTE_PIPELINE; route++)
        accel_plan_note(plan, route, obstacle);
}

const char *accel_route_name(accel_route_t route)
{
    static const char *const names[ACCEL_ROUTE_COUNT] = {
        [ACCEL_ROUTE_IPC] = "ipc",
        [ACCEL_ROUTE_RING] = "ring",
        [ACCEL_ROUTE_GPUDIRECT] = "gpudirect",
        [ACCEL_ROUTE_MAPPED] = "mapped",
        [ACCEL_ROUTE_PIPELINE] = "pipeline",
    };

    return names[route];
}

const char *accel_obstacle_text(accel_obstacle_t obstacle)
{
    static const char *const texts[ACCEL_OBSTACLE_COUNT] = {
        [ACCEL_OBSTACLE_TURNED_OFF] = "a control variable turns it off",
        [ACCEL_OBSTACLE_OTHER_NODE] = "the peer is on another node",
        [ACCEL_OBSTACLE_OWN_PROCESS] = "the peer is this process",
        [ACCEL_OBSTACLE_SMALL] = "the message is within the eager size",
        [ACCEL_OBSTACLE_NOTHING_TO_MOVE] = "the transfer had failed, or had no room",
        [ACCEL_OBSTACLE_DRIVER] = "a driver call failed",
        [ACCEL_OBSTACLE_PARKED] = "setting it up could wait for an enqueued operation",
        [ACCEL_OBSTACLE_NOT_CUDA] = "a buffer is not CUDA memory",
        [ACCEL_OBSTACLE_NOT_PLAIN] = "a buffer is managed, pool or VMM memory",
        [ACCEL_OBSTACLE_SCATTERED] = "a buffer is in several allocations",
        [ACCEL_OBSTACLE_GAPS] = "a datatype has gaps",
        [ACCEL_OBSTACLE_OLD_DRIVER] = "the driver is older than CUDA 11.4",
        [ACCEL_OBSTACLE_NO_CONTEXT] = "the receiver has no CUDA context",
        [ACCEL_OBSTACLE_HIDDEN_GPU] = "the receiver cannot see the sender's GPU",
        [ACCEL_OBSTACLE_NOT_PEERS] = "the GPUs have no peer access",
        [ACCEL_OBSTACLE_NO_KERNELS] = "the receiver cannot use the packing kernels",
        [ACCEL_OBSTACLE_HOST_TO_HOST] = "both buffers are host memory",
        [ACCEL_OBSTACLE_SMALL_POOL] = "a pool has no room for the ring",
        [ACCEL_OBSTACLE_NO_SHARED_MEMORY] = "the sender could not make its ring in /dev/shm",
        [ACCEL_OBSTACLE_RING_OUT_OF_REACH] = "the receiver cannot open the sender's ring",
        [ACCEL_OBSTACLE_RING_FULL] = "other receivers held all its slots",
        [ACCEL_OBSTACLE_SAME_NODE] = "the peer is on this node",
        [ACCEL_OBSTACLE_UCX_LACKS_CUDA] = "UCX reports no support for CUDA memory",
        [ACCEL_OBSTACLE_NOT_PRIMARY] = "the buffer's context is not a primary one",
        [ACCEL_OBSTACLE_OLD_UCX] = "before UCX 1.19 it takes a blocking call in that context",
        [ACCEL_OBSTACLE_NOT_UNIFIED] = "the buffer is not on an OpenCL device with unified memory",
        [ACCEL_OBSTACLE_NO_HOST_ACCESS] = "the host may not map the buffer",
        [ACCEL_OBSTACLE_NONBLOCKING] = "the call is not a blocking send or receive",
        [ACCEL_OBSTACLE_THREADS] = "other threads may use the buffer meanwhile",
        [ACCEL_OBSTACLE_BUFFER_BUSY] = "another transfer is pending on the buffer",
    };

    return texts[obstacle];
}
