/* Data with gaps still moves when the kernels cannot be loaded. messages.sh counts the warnings. */
#include "harness/broken_kernels.h"
#include "harness/drivers.h"
#include "harness/gapped.h"
#include "harness/harness.h"

/* Returns the number of launches. */
static uint64_t transfer_every_type(device_kind_t kind)
{
    uint64_t launches = tool_read("accel_kernel_launches");
    for (gapped_t which = 0; which < GAPPED_COUNT; which++) {
        MPI_Status status;
        MPI_Datatype type = gapped_type(which);
        message_t message = gapped_message(kind, kind, 3 * GAPPED_SIZE);
        typed_t *source = typed_source(message, type), *target = typed_target(message, type);
        int peer = 1 - world_rank;
        MPI_Sendrecv(ELEMENTS_OF(source), peer, TAG, ELEMENTS_OF(target), peer, TAG, MPI_COMM_WORLD,
                     &status);
        typed_sent(message, source);
        typed_received(message, target, &status);
        MPI_Type_free(&type);
    }
    routes_check();
    return tool_read("accel_kernel_launches") - launches;
}

/* OpenCL's kernels are not affected. */
static void cuda_fails_at(const char *function)
{
    test_init(MPI_THREAD_SINGLE);
    const struct cuda_double *control = test_needs_double();
    if (control) {
        control->fail_from(function, 1, CUDA_ERROR_UNKNOWN);
        CHECK_EQ(transfer_every_type(DEVICE_CUDA), 0);
        CHECK_EQ(tool_read("accel_block_list_bytes"), 0);
        CHECK_EQ(control->calls(function), 1);
        if (!device_unavailable(DEVICE_OPENCL_ATTACH))
            CHECK(transfer_every_type(DEVICE_OPENCL_ATTACH) > 0);
    }
    test_finalize();
}

static void module_does_not_load(void)
{
    cuda_fails_at("cuModuleLoadData");
}

static void module_lacks_a_function(void)
{
    cuda_fails_at("cuModuleGetFunction");
}

/* Three contexts fail. */
static void on_every_device(void)
{
    test_init(MPI_THREAD_SINGLE);
    if (test_needs_broken_kernels()) {
        for (device_kind_t kind = DEVICE_CUDA; kind < DEVICE_KIND_COUNT; kind++)
            CHECK_EQ(transfer_every_type(kind), 0);
    }
    test_finalize();
}

static const test_case_t cases[] = {
    ONCE(module_does_not_load),
    ONCE(module_lacks_a_function),
    ONCE(on_every_device),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
