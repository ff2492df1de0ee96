/*
 * Whether CUDA IPC can be used, by the devices and contexts that the ranks have. Each case needs a
 * process to itself, and some need the settings that the test list gives them.
 */
#include "harness/cuda_memory.h"
#include "harness/drivers.h"
#include "harness/harness.h"
#include "harness/usage.h"

static message_t by_route(route_t route, device_kind_t to)
{
    return message_by(route, message_new(DEVICE_CUDA, to, sample_large_size()));
}

/* The sender always uses its device 0. The receiver must have opened whatever it is to use. */
static void move_to_the_host(route_t route)
{
    message_transfer(by_route(route, DEVICE_HOST));
    routes_check();
}

static void check_contexts_created(uint64_t count)
{
    if (world_rank == RECEIVER)
        CHECK_ON_DOUBLE(double_stats(CUDA_DOUBLE_ALL_DEVICES).contexts_created, count);
}

static void host_receiver_without_the_driver(void)
{
    int has_cuda = world_rank == SENDER && test_needs(DEVICE_CUDA);
    MPI_Bcast(&has_cuda, 1, MPI_INT, SENDER, MPI_COMM_WORLD);
    if (!has_cuda) {
        test_skip("needs CUDA");
        return;
    }
    move_to_the_host(ROUTE_RING);
    if (world_rank == RECEIVER)
        CHECK(!dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD));
}

static void host_receiver_gains_and_loses_contexts(void)
{
    if (!test_needs(DEVICE_CUDA))
        return;
    struct cuda_calls cu = cuda_calls();
    bool receives = world_rank == RECEIVER;
    void *context = NULL;

    check_set_step("no context");
    move_to_the_host(ROUTE_RING);
    check_contexts_created(0);

    check_set_step("a current context of the program's own");
    if (receives)
        CHECK_DRIVER(cu.CtxCreate(&context, 0, 0));
    move_to_the_host(ROUTE_IPC);
    check_contexts_created(1);

    check_set_step("that context destroyed");
    if (receives)
        CHECK_DRIVER(cu.CtxDestroy(context));
    move_to_the_host(ROUTE_RING);
    check_contexts_created(1);

    check_set_step("a primary context that is not current");
    test_device(DEVICE_CUDA);
    move_to_the_host(ROUTE_IPC);
    check_contexts_created(2);
}

/* Between the given device of each rank, by that rank's numbers. */
static void move_between(int device_of_0, int device_of_1, route_t there, route_t back)
{
    check_set_step("devices %d and %d", device_of_0, device_of_1);
    device_t *device = device_open(DEVICE_CUDA, world_rank == 0 ? device_of_0 : device_of_1);
    buffer_t *buffer = buffer_create(device, sample_large_size());
    for (int round = 0; round < 2; round++) {
        usage_of_move(by_route(there, DEVICE_CUDA), buffer);
        usage_of_move(message_between(by_route(back, DEVICE_CUDA), 1, 0), buffer);
    }
    routes_check();
    buffer_free(buffer);
    device_close(device);
}

/* report.sh checks that nothing is printed. */
static void each_sees_its_own_gpu(void)
{
    const struct cuda_double *control = test_needs_double();
    if (!control)
        return;
    CHECK_EQ(device_count(DEVICE_CUDA), 1);
    move_between(0, 0, ROUTE_RING, ROUTE_RING);
    CHECK_EQ(control->calls("cuIpcOpenMemHandle"), 0);
}

/* Rank 0 sees only the GPU that is rank 1's second. */
static void one_sees_both_gpus(void)
{
    if (!test_needs_double())
        return;
    move_between(0, 0, ROUTE_IPC, ROUTE_RING);
    if (world_rank == 1)
        CHECK_EQ(double_stats(1).contexts_created, 0);
    move_between(0, 1, ROUTE_IPC, ROUTE_IPC);
}

static void gpus_are_not_peers(void)
{
    if (!test_needs_double())
        return;
    move_between(0, 1, ROUTE_RING, ROUTE_RING);
    move_between(1, 1, ROUTE_IPC, ROUTE_IPC);
}

/* The GPUs are not peers either, so equal numbers would choose wrongly both times. */
static void gpus_in_opposite_orders(void)
{
    if (!test_needs_double())
        return;
    move_between(0, 0, ROUTE_RING, ROUTE_RING);
    move_between(0, 1, ROUTE_IPC, ROUTE_IPC);
}

/* The other rank keeps its buffer, and this one is likely to get its old address again. */
static void reset_the_device_of(int resetting_rank)
{
    if (!test_needs(DEVICE_CUDA))
        return;
    device_t *device = NULL;
    buffer_t *buffer = NULL;
    for (int round = 0; round < 4; round++) {
        check_set_step("round %d", round);
        if (!device) {
            device = device_open(DEVICE_CUDA, 0);
            buffer = buffer_create(device, sample_large_size());
        }
        usage_t usage = usage_of_move(by_route(ROUTE_IPC, DEVICE_CUDA), buffer);
        CHECK_EQ(usage.ipc_opens, world_rank == RECEIVER);
        test_await_value("accel_ipc_mappings", world_rank == RECEIVER);
        MPI_Barrier(MPI_COMM_WORLD);

        if (world_rank == resetting_rank) {
            buffer_free(buffer);
            device_close(device);
            CHECK_DRIVER(cuda_calls().DevicePrimaryCtxReset(0));
            device = NULL;
        }
    }
    if (device) {
        buffer_free(buffer);
        device_close(device);
    }
}

static void exporter_resets_its_device(void)
{
    reset_the_device_of(SENDER);
}

static void importer_resets_its_device(void)
{
    reset_the_device_of(RECEIVER);
}

static memory_t memory_of_a_new_context(void)
{
    memory_t memory = cuda_memory(test_device(DEVICE_CUDA), CUDA_ORDINARY);
    memory.stream = NULL;
    CHECK_DRIVER(cuda_calls().CtxCreate(&memory.context, 0, 0));
    CHECK_DRIVER(cuda_calls().CtxPopCurrent(&memory.context));
    return memory;
}

/* The other rank has one buffer throughout. */
static void alternate_contexts_of(int rank)
{
    if (!test_needs(DEVICE_CUDA))
        return;
    const memory_t memories[] = {memory_of_a_new_context(), memory_of_a_new_context()};
    buffer_t *buffer = buffer_create(test_device(DEVICE_CUDA), sample_large_size());
    for (int round = 0; round < 4; round++) {
        check_set_step("round %d", round);
        message_t message = message_new(DEVICE_CUDA, DEVICE_CUDA, buffer->size);
        /* CUDA lets only one context of a device open another process's memory. */
        message.doubtful = rank == RECEIVER && round > 0 ? ROUTE_IPC : 0;
        if (world_rank == rank)
            usage_of_sample(message, &memories[round % 2], SAMPLE_CONTIGUOUS);
        else
            usage_of_move(message, buffer);
        routes_check();
    }
    buffer_free(buffer);
}

static void exporter_has_two_contexts(void)
{
    alternate_contexts_of(SENDER);
}

static void importer_has_two_contexts(void)
{
    alternate_contexts_of(RECEIVER);
}

static const test_case_t cases[] = {
    ONCE(host_receiver_without_the_driver),
    ONCE(host_receiver_gains_and_loses_contexts),
    ONCE(each_sees_its_own_gpu),
    ONCE(one_sees_both_gpus),
    ONCE(gpus_are_not_peers),
    ONCE(gpus_in_opposite_orders),
    ONCE(exporter_resets_its_device),
    ONCE(importer_resets_its_device),
    ONCE(exporter_has_two_contexts),
    ONCE(importer_has_two_contexts),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
