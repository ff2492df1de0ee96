/* What the library asks of the driver, by the CUDA double's account. */
#include "harness/cuda_memory.h"
#include "harness/drivers.h"
#include "harness/exercise.h"
#include "harness/harness.h"
#include "harness/usage.h"

static const struct cuda_double *control;

static bool start(void)
{
    test_init(MPI_THREAD_SINGLE);
    control = test_needs_double();
    if (!control)
        test_finalize();
    return control != NULL;
}

static struct cuda_double_stats stats(void)
{
    return double_stats(CUDA_DOUBLE_ALL_DEVICES);
}

static uint64_t pinning_calls(void)
{
    return control->calls("cuMemHostRegister") + control->calls("cuMemHostAlloc") +
           control->calls("cuMemAllocHost");
}

static void transfer_by_every_route(void)
{
    message_transfer(message_new(DEVICE_CUDA, DEVICE_CUDA, 100));
    message_transfer(message_new(DEVICE_CUDA, DEVICE_CUDA, 8 * MIB));
    message_transfer(message_new(DEVICE_HOST, DEVICE_CUDA, message_large_size()));
    message_transfer(message_new(DEVICE_CUDA, DEVICE_HOST, message_large_size()));
    routes_check();
}

static void transfer_every_shape(cuda_kind_t kind)
{
    memory_t memory = cuda_memory(test_device(DEVICE_CUDA), kind);
    exercise_pairing(&memory, &memory);
}

/* Accumulates travel as active messages, for each of which stock MPICH pins memory. */
static void accumulate_on_the_host(void)
{
    enum {
        COUNT = 1000,
        ROUNDS = 20
    };
    static int exposed[COUNT];
    static int ones[COUNT];
    for (int i = 0; i < COUNT; i++)
        ones[i] = 1;

    MPI_Win win;
    MPI_Datatype alternate;
    MPI_Type_vector(COUNT / 2, 1, 2, MPI_INT, &alternate);
    MPI_Type_commit(&alternate);
    MPI_Win_create(exposed, sizeof(exposed), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_fence(0, win);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Accumulate(ones, COUNT, MPI_INT, 1 - world_rank, 0, COUNT, MPI_INT, MPI_SUM, win);
        MPI_Accumulate(ones, 1, alternate, 1 - world_rank, 0, 1, alternate, MPI_SUM, win);
    }
    MPI_Win_fence(0, win);
    CHECK(exposed[0] == 2 * ROUNDS && exposed[COUNT - 1] == ROUNDS);
    MPI_Win_free(&win);
    MPI_Type_free(&alternate);
}

static void pins_once_and_gives_all_back(void)
{
    if (!start())
        return;
    test_device(DEVICE_CUDA);
    struct cuda_double_stats before = stats();

    accumulate_on_the_host();
    CHECK_EQ(pinning_calls(), 0);
    CHECK_EQ(tool_read("accel_pool_pinned_bytes"), 0);

    transfer_by_every_route();
    uint64_t calls = pinning_calls();
    CHECK(calls > 0);
    for (int i = 0; i < 5; i++)
        transfer_by_every_route();
    transfer_every_shape(CUDA_ORDINARY);
    CHECK_EQ(pinning_calls(), calls);
    CHECK_EQ(stats().pinned_bytes, tool_read("accel_pool_pinned_bytes"));
    CHECK(stats().peak_pinned_bytes <= tool_read("accel_pool_bytes"));

    test_finalize();
    struct cuda_double_stats after = stats();
    CHECK_EQ(after.pinned_bytes, before.pinned_bytes);
    CHECK_EQ(after.device_bytes, before.device_bytes);
    CHECK_EQ(after.live_streams, before.live_streams);
    CHECK_EQ(after.live_events, before.live_events);
    CHECK_EQ(after.live_modules, before.live_modules);
}

/* The sender's allocation outlives MPI. */
static void mappings_end_with_mpi(void)
{
    if (!start())
        return;
    message_t message = message_new(DEVICE_CUDA, DEVICE_CUDA, message_large_size());
    test_allow_leaks(true);
    buffer_t *buffer = buffer_create(test_device(DEVICE_CUDA), message.size);
    test_allow_leaks(false);
    usage_of_move(message, buffer);
    CHECK_EQ(stats().ipc_mappings, world_rank == RECEIVER);
    test_finalize();
    CHECK_EQ(stats().ipc_mappings, 0);
}

/* The driver names no context for pool and VMM memory, which must not make them a second device. */
static void kinds_share_streams_and_kernels(void)
{
    if (!start())
        return;
    transfer_every_shape(CUDA_ORDINARY);
    struct cuda_double_stats before = stats();
    uint64_t calls = pinning_calls();

    transfer_every_shape(CUDA_POOL);
    transfer_every_shape(CUDA_VMM);
    transfer_every_shape(CUDA_MANAGED);
    struct cuda_double_stats after = stats();
    CHECK_EQ(after.live_streams, before.live_streams);
    CHECK_EQ(after.contexts_created, before.contexts_created);
    CHECK_EQ(control->calls("cuModuleLoadData"), 1);
    CHECK_EQ(pinning_calls(), calls);
    CHECK_EQ(after.pinned_bytes, before.pinned_bytes);
    test_finalize();
}

/* The library starts the primary context for the first allocation, and must know it for the next.
 */
static void pool_memory_without_a_primary_context(void)
{
    if (!start())
        return;
    struct cuda_calls cu = cuda_calls();
    device_t *device = device_open(DEVICE_CUDA, 0);
    memory_t half = cuda_memory(device, CUDA_POOL);
    device_close(device);
    half.stream = NULL;
    CHECK_DRIVER(cu.CtxCreate(&half.context, 0, 0));
    CHECK_DRIVER(cu.CtxPopCurrent(&half.context));
    CHECK_EQ(stats().live_contexts, 1);

    memory_t memory = half;
    memory.other_half = &half;
    exercise_pairing(&memory, &memory);
    CHECK_EQ(control->calls("cuStreamCreateWithPriority"),
             tool_size_setting("MPIR_CVAR_ACCEL_NUM_STREAMS"));
    test_finalize();
    CHECK_EQ(stats().live_contexts, 1);
}

/* Each byte crosses the link once, through pinned memory, on no more streams than were asked for.
 */
static void copies_are_pinned_and_overlap(void)
{
    if (!start())
        return;
    message_t message = message_new(DEVICE_CUDA, DEVICE_CUDA, 16 * MIB);
    buffer_t *buffer = world_rank == SENDER ? message_source(message) : message_target(message);
    uint64_t pageable_chunks = tool_read("accel_pageable_chunks");

    control->reset_counters();
    if (world_rank == SENDER)
        MPI_Send(BYTES_OF(buffer), RECEIVER, TAG, MPI_COMM_WORLD);
    else
        MPI_Recv(BYTES_OF(buffer), SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    struct cuda_double_stats figures = stats();
    buffer_check(buffer, message.seed, message.size);
    buffer_free(buffer);

    struct cuda_double_traffic traffic = world_rank == SENDER ? figures.to_host : figures.to_device;
    CHECK_EQ(traffic.pinned_bytes, message.size);
    CHECK_EQ(traffic.pageable_bytes, 0);
    CHECK_EQ(tool_read("accel_pageable_chunks"), pageable_chunks);

    uint64_t allowed = tool_size_setting("MPIR_CVAR_ACCEL_NUM_STREAMS");
    CHECK(figures.peak_copying_streams <= allowed);
    if (world_rank == SENDER && allowed > 1)
        CHECK(figures.peak_copying_streams > 1);
    test_finalize();
}

/* messages.sh counts the warnings. */
static void pinning_fails(void)
{
    if (!start())
        return;
    control->fail_from("cuMemHostRegister", 1, CUDA_ERROR_OUT_OF_MEMORY);
    control->fail_from("cuMemHostAlloc", 1, CUDA_ERROR_OUT_OF_MEMORY);
    for (int i = 0; i < 3; i++)
        transfer_by_every_route();
    CHECK_EQ(tool_read("accel_pool_pinned_bytes"), 0);
    CHECK(pinning_calls() > 0);
    test_finalize();
}

static const test_case_t cases[] = {
    ONCE(pins_once_and_gives_all_back),    ONCE(mappings_end_with_mpi),
    ONCE(kinds_share_streams_and_kernels), ONCE(pool_memory_without_a_primary_context),
    ONCE(copies_are_pinned_and_overlap),   ONCE(pinning_fails),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
