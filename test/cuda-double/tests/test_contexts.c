/* Context stacks, primary contexts and reset. */
#include <pthread.h>

#include "harness.h"

static CUcontext current(void)
{
    CUcontext context;

    OK(cuCtxGetCurrent(&context));
    return context;
}

static bool is_active(CUdevice device)
{
    unsigned flags;
    int active;

    OK(cuDevicePrimaryCtxGetState(device, &flags, &active));
    return active;
}

static void in_new_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
}

static void set_replaces_and_push_stacks(void)
{
    CUcontext first = start(0), second = start(1), popped;

    OK(cuCtxPushCurrent_v2(first));
    OK(cuCtxPopCurrent_v2(&popped));
    assert_ptr_equal(popped, first);
    OK(cuCtxPopCurrent_v2(&popped));
    assert_ptr_equal(popped, second);
    assert_null(current());
    FAILS(cuCtxPopCurrent_v2(&popped), INVALID_CONTEXT);
}

static void *find_no_context(void *other)
{
    CUdeviceptr address;

    assert_null(current());
    FAILS(cuMemAlloc_v2(&address, 1), INVALID_CONTEXT);
    FAILS(cuStreamSynchronize(NULL), INVALID_CONTEXT);
    OK(cuCtxPushCurrent_v2(other));
    return NULL;
}

static void each_thread_has_its_own_stack(void)
{
    CUcontext other = start(1), mine = start(0);

    in_new_thread(find_no_context, other);
    assert_ptr_equal(current(), mine);
}

static void the_last_release_resets(void)
{
    CUcontext context;

    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 1));
    assert_null(current());
    start(1);
    device_bytes(MIB, 0);

    OK(cuDevicePrimaryCtxRelease_v2(1));
    assert_true(is_active(1));
    OK(cuDevicePrimaryCtxRelease_v2(1));
    assert_false(is_active(1));
    assert_ptr_equal(current(), context);
    assert_int_equal(stats_of(1).device_bytes, 0);
    FAILS(cuDevicePrimaryCtxRelease_v2(1), INVALID_CONTEXT);

    assert_int_equal(stats_of(1).contexts_created, 1);
    assert_int_equal(stats_of(0).contexts_created, 0);
}

static void own_one_of_everything(void)
{
    new_stream(0);
    new_event();
    device_bytes(KIB, 0);
    pinned_bytes(KIB, 0);
    OK(cuMemHostRegister_v2(pageable_bytes(KIB, 0), KIB, CU_MEMHOSTREGISTER_PORTABLE));
}

static void reset_destroys_what_the_context_owns(void)
{
    start(1);
    own_one_of_everything();
    start(0);
    own_one_of_everything();
    OK(cuDevicePrimaryCtxReset_v2(0));

    struct cuda_double_stats left = stats_of(CUDA_DOUBLE_ALL_DEVICES), gone = stats_of(0);
    assert_int_equal(left.live_contexts, 1);
    assert_int_equal(left.live_streams, 1);
    assert_int_equal(left.live_events, 1);
    assert_int_equal(left.device_bytes, KIB);
    assert_int_equal(left.pinned_bytes, 2 * KIB);
    assert_int_equal(gone.live_streams + gone.live_events + gone.pinned_bytes, 0);
}

static void reset_keeps_the_handle_and_changes_the_id(void)
{
    CUcontext context = start(0);
    unsigned long long before, after;
    CUdeviceptr address;
    void *host = pageable_bytes(KIB, 0);

    OK(cuMemHostRegister_v2(host, KIB, 0));
    OK(cuCtxGetId(context, &before));
    OK(cuDevicePrimaryCtxReset_v2(0));
    FAILS(cuCtxGetId(context, &after), CONTEXT_IS_DESTROYED);
    FAILS(cuMemAlloc_v2(&address, 1), CONTEXT_IS_DESTROYED);

    assert_ptr_equal(start(0), context);
    OK(cuCtxGetId(context, &after));
    assert_int_not_equal(before, after);
    OK(cuMemHostRegister_v2(host, KIB, 0));
    OK(cuMemHostUnregister(host));
    OK(cuDevicePrimaryCtxRelease_v2(0));
    OK(cuDevicePrimaryCtxRelease_v2(0));
}

static void *destroy(void *context)
{
    OK(cuCtxDestroy_v2(context));
    return NULL;
}

static void destruction_pops_only_the_callers_stack(void)
{
    CUcontext primary = start(0), created;
    CUdevice device;
    unsigned long long id;

    FAILS(cuCtxDestroy_v2(primary), INVALID_CONTEXT);
    OK(cuCtxCreate_v2(&created, 0, 1));
    OK(cuCtxGetDevice(&device));
    assert_int_equal(device, 1);
    destroy(created);
    assert_ptr_equal(current(), primary);
    FAILS(cuCtxGetId(created, &id), CONTEXT_IS_DESTROYED);

    OK(cuCtxCreate_v4(&created, NULL, 0, 1));
    in_new_thread(destroy, created);
    assert_ptr_equal(current(), created);
    FAILS(cuCtxSynchronize(), CONTEXT_IS_DESTROYED);
}

int main(void)
{
    static const struct scenario scenarios[] = {
        SCENARIO(set_replaces_and_push_stacks),
        SCENARIO(each_thread_has_its_own_stack),
        SCENARIO(the_last_release_resets),
        SCENARIO(reset_destroys_what_the_context_owns),
        SCENARIO(reset_keeps_the_handle_and_changes_the_id),
        SCENARIO(destruction_pops_only_the_callers_stack),
    };

    return run_scenarios(scenarios, LENGTH(scenarios));
}
