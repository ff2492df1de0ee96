/* The control interface: counters, injected errors and held streams. */
#include <semaphore.h>

#include "harness.h"

static CUresult allocate_a_byte(void)
{
    CUdeviceptr address;

    return cuMemAlloc_v2(&address, 1);
}

static void calls_are_counted_by_function(void)
{
    start(0);
    control->reset_counters();
    OK(cuCtxSynchronize());
    OK(cuCtxSynchronize_v2(NULL));
    FAILS(cuMemAlloc_v2(NULL, 0), INVALID_VALUE);

    assert_int_equal(control->calls("cuCtxSynchronize"), 2);
    assert_int_equal(control->calls("cuMemAlloc"), 1);
    assert_int_equal(control->calls("cuMemAllocHost"), 0);
    assert_int_equal(control->calls(NULL), 3);
}

static void traffic_is_counted_by_direction_and_kind(void)
{
    start(1);
    unsigned char *foreign = pageable_bytes(KIB, 0), *pinned = pinned_bytes(KIB, 0);
    OK(cuMemHostRegister_v2(foreign, KIB, 0));

    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    OK(cuMemcpyHtoD_v2(device, pinned, 1));
    OK(cuMemcpyHtoD_v2(device, foreign, 2)); /* pinned for another context only */
    OK(cuMemcpyDtoH_v2(pinned, device, 3));
    OK(cuMemcpyDtoH_v2(pageable_bytes(KIB, 0), device, 4));
    OK(cuMemcpyDtoD_v2(device, device + 5, 5));

    struct cuda_double_stats stats = stats_of(0);
    assert_int_equal(stats.to_device.pinned_bytes, 1);
    assert_int_equal(stats.to_device.pageable_bytes, 2);
    assert_int_equal(stats.to_host.pinned_bytes, 3);
    assert_int_equal(stats.to_host.pageable_bytes, 4);
    assert_int_equal(stats.device_to_device_bytes, 5);
    assert_int_equal(stats_of(1).to_host.pinned_bytes, 0);

    control->reset_counters();
    assert_int_equal(stats_of(0).to_host.pinned_bytes, 0);
    assert_int_equal(stats_of(1).peak_pinned_bytes, 2 * KIB);
}

static void copying_streams_have_a_peak(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    unsigned char *host = pinned_bytes(KIB, 0);
    CUstream streams[] = {new_stream(0), new_stream(0), new_stream(0)};

    for (size_t i = 0; i < LENGTH(streams); i++) {
        OK(cuMemcpyHtoDAsync_v2(device, host, KIB, streams[i]));
        OK(cuStreamSynchronize(streams[i]));
    }
    assert_int_equal(stats_of(0).peak_copying_streams, 1);
    for (size_t i = 0; i < 2 * LENGTH(streams); i++)
        OK(cuMemcpyHtoDAsync_v2(device, host, KIB, streams[i / 2]));
    OK(cuCtxSynchronize());
    assert_int_equal(stats_of(0).peak_copying_streams, LENGTH(streams));
    control->reset_counters();
    assert_int_equal(stats_of(0).peak_copying_streams, 0);
}

static void a_planned_failure_counts_from_now(void)
{
    start(0);
    OK(allocate_a_byte());
    control->fail_at("cuMemAlloc", 2, CUDA_ERROR_OUT_OF_MEMORY);
    OK(allocate_a_byte());
    FAILS(allocate_a_byte(), OUT_OF_MEMORY);
    OK(allocate_a_byte());

    control->fail_from("cuMemAlloc", 1, CUDA_ERROR_UNKNOWN);
    FAILS(allocate_a_byte(), UNKNOWN);
    FAILS(allocate_a_byte(), UNKNOWN);
    control->clear_failures();
    OK(allocate_a_byte());
    assert_int_equal(stats_of(0).device_bytes, 4);
}

static void the_environment_plans_failures(void)
{
    int count;

    FAILS(cuInit(0), STUB_LIBRARY);
    FAILS(cuDeviceGetCount(&count), NOT_INITIALIZED);
    start(0);
    OK(allocate_a_byte());
    FAILS(allocate_a_byte(), OUT_OF_MEMORY);
    FAILS(allocate_a_byte(), OUT_OF_MEMORY);
}

static void must_not_run(void *argument)
{
    (void) argument;
    fail();
}

static void expect_illegal_address(CUstream stream, CUresult status, void *called)
{
    (void) stream;
    FAILS(status, ILLEGAL_ADDRESS);
    sem_post(called);
}

static void a_sticky_error_stops_everything_for_good(void)
{
    CUcontext context = start(0);
    sem_t called;

    sem_init(&called, 0, 0);
    control->hold_stream(NULL);
    OK(cuLaunchHostFunc(NULL, must_not_run, NULL));
    OK(cuStreamAddCallback(NULL, expect_illegal_address, &called, 0));
    control->fail_at("cuStreamQuery", 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    FAILS(cuStreamQuery(NULL), ILLEGAL_ADDRESS);
    sem_wait(&called);

    FAILS(allocate_a_byte(), ILLEGAL_ADDRESS);
    OK(cuCtxPopCurrent_v2(NULL));
    OK(cuDevicePrimaryCtxReset_v2(0));
    FAILS(cuDevicePrimaryCtxRetain(&context, 0), ILLEGAL_ADDRESS);
}

static void a_held_stream_stays_put(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    struct cuda_double_hold *hold = control->hold_stream(NULL);
    CUstream blocking = new_stream(0);

    OK(cuMemsetD8Async(device, 1, KIB, blocking));
    for (int poll = 0; poll < 10; poll++)
        FAILS(cuStreamQuery(blocking), NOT_READY);
    assert_true(device_holds(device, KIB, 0));
    control->release_stream(hold);
    OK(cuStreamSynchronize(blocking));
    assert_true(device_holds(device, KIB, 1));
}

int main(void)
{
    static const struct scenario scenarios[] = {
        SCENARIO(calls_are_counted_by_function),
        SCENARIO(traffic_is_counted_by_direction_and_kind),
        SCENARIO(copying_streams_have_a_peak),
        SCENARIO(a_planned_failure_counts_from_now),
        SCENARIO_WITH(the_environment_plans_failures,
                      .setting = "CUDA_DOUBLE_FAIL=cuInit:1:34,cuMemAlloc:2+:2"),
        SCENARIO(a_sticky_error_stops_everything_for_good),
        SCENARIO(a_held_stream_stays_put),
    };

    return run_scenarios(scenarios, LENGTH(scenarios));
}
