/* Modules, launches, and what a kernel may touch. */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "probe.h"

static CUresult try_loading(const char *image)
{
    CUmodule module;

    return cuModuleLoadData(&module, image);
}

static void bad_images_are_refused(void)
{
    static const char *const malformed[] = {
        "",
        "not PTX",
        ".version 6\n.target sm_75\n.address_size 64",
        ".version 6.3\n.address_size 64",
        ".version 6.3\n.target sm_75\n.address_size 32",
        PTX_HEADER "words",
        PTX_HEADER ".entry cut(.param .u64 a",
        PTX_HEADER ".entry cut() { ret;",
        PTX_HEADER ".entry typed(.param .u63 a) {}",
        PTX_HEADER ".entry huge(.param .b8 a[4097]) {}",
        PTX_HEADER ".entry twice() {} .entry twice() {}",
    };

    start(0);
    for (size_t i = 0; i < LENGTH(malformed); i++)
        FAILS(try_loading(malformed[i]), INVALID_PTX);
    FAILS(try_loading(NULL), INVALID_VALUE);
    FAILS(try_loading("\177ELF"), NO_BINARY_FOR_GPU);
    FAILS(try_loading(".version 7.0\n.target sm_80\n.address_size 64"), NO_BINARY_FOR_GPU);
    FAILS(try_loading(".version 9.1\n.target sm_75\n.address_size 64"), UNSUPPORTED_PTX_VERSION);
    assert_int_equal(stats_of(0).live_modules, 0);
    OK(try_loading(".version 9.0\n.target sm_75, debug\n.address_size 64"));
}

static void options_are_checked_and_logs_are_empty(void)
{
    char log[] = "stale";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 999};
    void *values[] = {log, (void *) sizeof(log), NULL};
    CUmodule module;

    start(0);
    FAILS(cuModuleLoadDataEx(&module, probe_ptx, 3, options, values), INVALID_VALUE);
    OK(cuModuleLoadDataEx(&module, probe_ptx, 2, options, values));
    assert_string_equal(log, "");
    assert_null(values[1]);
}

static void a_module_belongs_to_its_context(void)
{
    CUcontext owner = start(0), other;
    CUmodule module = load(probe_ptx);
    CUfunction copy = function_of(module, "probe_copy"), found;
    CUstream own_stream = new_stream(0);

    assert_ptr_equal(function_of(module, "probe_copy"), copy);
    FAILS(cuModuleGetFunction(&found, module, "helper"), NOT_FOUND);
    FAILS(cuModuleGetFunction(&found, module, "in_a_comment"), NOT_FOUND);

    OK(cuCtxCreate_v2(&other, 0, 0));
    CUstream foreign_stream = new_stream(0);
    FAILS(cuModuleGetFunction(&found, module, "probe_copy"), INVALID_CONTEXT);
    FAILS(cuModuleUnload(module), INVALID_CONTEXT);
    FAILS(launch(copy, 1, 0, 0, own_stream), INVALID_HANDLE);
    load(probe_ptx);
    OK(cuCtxSetCurrent(owner));
    FAILS(launch(copy, 1, 0, 0, foreign_stream), INVALID_HANDLE);

    assert_int_equal(stats_of(0).live_modules, 2);
    OK(cuCtxDestroy_v2(other));
    OK(cuModuleUnload(module));
    assert_int_equal(stats_of(0).live_modules, 0);
}

static void launch_limits_are_checked(void)
{
    static const unsigned refused[][7] = {
        {0, 1, 1, 1, 1, 1, 0},     {1U << 31, 1, 1, 1, 1, 1, 0}, {1, 65536, 1, 1, 1, 1, 0},
        {1, 1, 65536, 1, 1, 1, 0}, {1, 1, 1, 1, 0, 1, 0},        {1, 1, 1, 1025, 1, 1, 0},
        {1, 1, 1, 1, 1, 65, 0},    {1, 1, 1, 32, 33, 1, 0},      {1, 1, 1, 1, 1, 1, 48 * KIB + 1},
    };

    start(0);
    CUfunction copy = probe("probe_copy");
    CUdeviceptr device = device_bytes(4 * KIB, 0);
    void *arguments[] = {&device, &device};
    for (size_t i = 0; i < LENGTH(refused); i++) {
        const unsigned *n = refused[i];
        FAILS(cuLaunchKernel(copy, n[0], n[1], n[2], n[3], n[4], n[5], n[6], NULL, arguments, NULL),
              INVALID_VALUE);
    }
    FAILS(cuLaunchKernel(copy, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    FAILS(launch(NULL, 1, device, device, NULL), INVALID_HANDLE);
    OK(cuLaunchKernel(copy, 1, 1, 1, 1024, 1, 1, 48 * KIB, NULL, arguments, NULL));

    CUmodule limited = load(PTX_HEADER ".entry probe_copy" TWO_POINTERS " .maxntid 4, 2 {}"
                                       ".entry probe_order" TWO_POINTERS " .reqntid 2 {}");
    copy = function_of(limited, "probe_copy");
    FAILS(cuLaunchKernel(copy, 1, 1, 1, 9, 1, 1, 0, NULL, arguments, NULL), INVALID_VALUE);
    OK(cuLaunchKernel(copy, 1, 1, 1, 8, 1, 1, 0, NULL, arguments, NULL));
    FAILS(launch(function_of(limited, "probe_order"), 1, device, device, NULL), INVALID_VALUE);
    assert_int_equal(stats_of(0).kernel_launches, 2);
}

static void arguments_are_copied_at_the_call(void)
{
    start(0);
    CUfunction scalars = probe("probe_scalars");
    float *results = (float *) pinned_bytes(2 * sizeof(float), 0);
    struct packed {
        uint8_t small;
        float *out;
        float factor;
        uint64_t triple[3];
        int term;
    } given = {200, results, 0.5F, {0, 0, 7}, -3};
    void *listed[] = {&given.small, &given.out, &given.factor, given.triple, &given.term};
    size_t size = offsetof(struct packed, term);
    void *extra[] = {(void *) CU_LAUNCH_PARAM_BUFFER_POINTER, &given,
                     (void *) CU_LAUNCH_PARAM_BUFFER_SIZE, &size, NULL};

    OK(cuLaunchKernel(scalars, 1, 1, 1, 1, 1, 1, 0, NULL, listed, NULL));
    given.out++;
    given.term = 3;
    FAILS(cuLaunchKernel(scalars, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), INVALID_VALUE);
    size += sizeof(given.term);
    FAILS(cuLaunchKernel(scalars, 1, 1, 1, 1, 1, 1, 0, NULL, listed, extra), INVALID_VALUE);
    OK(cuLaunchKernel(scalars, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra));
    memset(&given, 0, sizeof(given));
    OK(cuCtxSynchronize());
    assert_true(results[0] == 200.5F && results[1] == 206.5F);
}

static void a_kernel_runs_in_order_and_only_when_awaited(void)
{
    start(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING), waiter = new_stream(0);
    CUdeviceptr from = device_bytes(KIB, 1), to = device_bytes(KIB, 0);

    OK(cuMemsetD8Async(from, 2, KIB, stream));
    CUevent filled = record(stream);
    copy_by_kernel(to, from, KIB, stream);
    OK(cuStreamWaitEvent(waiter, record(stream), 0));
    OK(cuMemsetD8Async(from, 3, KIB, stream));

    OK(cuEventSynchronize(filled));
    assert_true(device_holds(to, KIB, 0));
    OK(cuStreamSynchronize(waiter));
    assert_true(device_holds(to, KIB, 2));
}

static void items_run_backwards_in_three_dimensions(void)
{
    const size_t items = (2 * 3) * (4 * 1) * (5 * 2);

    start(0);
    uint32_t *turns = (uint32_t *) pinned_bytes(items * sizeof(uint32_t), 0xff);
    uint32_t *counter = (uint32_t *) pinned_bytes(sizeof(uint32_t), 0);
    OK(cuLaunchKernel(probe("probe_order"), 2, 4, 5, 3, 1, 2, 0, NULL, (void *[]){&turns, &counter},
                      NULL));
    OK(cuCtxSynchronize());
    assert_int_equal(*counter, items);
    for (size_t i = 0; i < items; i++)
        assert_int_equal(turns[i], items - 1 - i);
}

static void freeing_waits_for_a_kernel_that_reads(void)
{
    start(0);
    unsigned char *host = pageable_bytes(KIB, 0);
    CUdeviceptr from = device_bytes(KIB, 4), mapped;

    OK(cuMemHostRegister_v2(host, KIB, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuMemHostGetDevicePointer_v2(&mapped, host, 0));
    copy_by_kernel(mapped, from, KIB, new_stream(CU_STREAM_NON_BLOCKING));
    OK(cuMemFree_v2(from));
    assert_true(holds(host, KIB, 4));
    OK(cuMemHostUnregister(host));
}

static void loading_passes_a_parked_stream(void)
{
    start(0);
    control->hold_stream(new_stream(0));
    OK(cuModuleUnload(load(probe_ptx)));
    probe("probe_copy");
}

static void loading_may_wait_for_the_context(void)
{
    start(0);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr device = device_bytes(KIB, 0);

    OK(cuMemsetD8Async(device, 1, KIB, stream));
    CUmodule module = load(probe_ptx);
    assert_true(device_holds(device, KIB, 1));
    OK(cuMemsetD8Async(device, 2, KIB, stream));
    function_of(module, "probe_copy");
    assert_true(device_holds(device, KIB, 2));
    OK(cuMemsetD8Async(device, 3, KIB, stream));
    OK(cuModuleUnload(module));
    assert_true(device_holds(device, KIB, 3));
}

static void *copy_many_times(void *context)
{
    static atomic_int last_value;

    OK(cuCtxSetCurrent(context));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (int round = 0; round < 20; round++) {
        int value = ++last_value;
        CUdeviceptr to = device_bytes(256 * KIB, 0);
        copy_by_kernel(to, device_bytes(256 * KIB, value), 256 * KIB, stream);
        OK(cuStreamSynchronize(stream));
        assert_true(device_holds(to, 256 * KIB, value));
    }
    return NULL;
}

static void threads_share_a_host_build(void)
{
    CUcontext context = start(0);
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, copy_many_times, context), 0);
    copy_many_times(context);
    pthread_join(thread, NULL);
}

static void a_kernel_needs_a_host_build(void)
{
    start(0);
    function_of(load(PTX_HEADER ".entry unheard_of() {}"), "unheard_of");
}

static void parameter_counts_must_agree(void)
{
    start(0);
    function_of(load(PTX_HEADER ".entry probe_copy(.param .u64 a) {}"), "probe_copy");
}

static void parameter_sizes_must_agree(void)
{
    start(0);
    function_of(load(PTX_HEADER ".entry probe_copy(.param .u64 a, .param .u32 b) {}"),
                "probe_copy");
}

static void stream_priorities_are_clamped(void)
{
    int least, greatest, priority;
    CUstream stream;

    start(0);
    OK(cuCtxGetStreamPriorityRange(&least, &greatest));
    assert_true(greatest < least);
    for (int asked = greatest - 1; asked <= least + 1; asked++) {
        OK(cuStreamCreateWithPriority(&stream, 0, asked));
        OK(cuStreamGetPriority(stream, &priority));
        assert_int_equal(priority, asked + (asked < greatest) - (asked > least));
    }
}

#define GIVES_UP(function, text) SCENARIO_WITH(function, .exit_status = 1, .message = (text))

int main(void)
{
    static const struct scenario scenarios[] = {
        SCENARIO(bad_images_are_refused),
        SCENARIO(options_are_checked_and_logs_are_empty),
        SCENARIO(a_module_belongs_to_its_context),
        SCENARIO(launch_limits_are_checked),
        SCENARIO(arguments_are_copied_at_the_call),
        SCENARIO(a_kernel_runs_in_order_and_only_when_awaited),
        SCENARIO(items_run_backwards_in_three_dimensions),
        SCENARIO(freeing_waits_for_a_kernel_that_reads),
        SCENARIO(loading_passes_a_parked_stream),
        SCENARIO_WITH(loading_may_wait_for_the_context,
                      .setting = "CUDA_DOUBLE_MODULE_LOAD=synchronize"),
        SCENARIO(threads_share_a_host_build),
        GIVES_UP(a_kernel_needs_a_host_build, "unheard_of has no host build"),
        GIVES_UP(parameter_counts_must_agree, "1 parameters in its PTX and 2"),
        GIVES_UP(parameter_sizes_must_agree, "4 bytes in its PTX and 8"),
        SCENARIO(stream_priorities_are_clamped),
    };

    return run_scenarios(scenarios, LENGTH(scenarios));
}
