/* Breaking any rule aborts the process with that rule's name. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../rules.h"
#include "harness.h"

static void reset_and_restart(void)
{
    OK(cuDevicePrimaryCtxReset_v2(0));
    start(0);
}

static void bare_name(void)
{
    cuMemAlloc();
}

static void call_in_child(void)
{
    int status;

    start(0);
    if (fork() == 0)
        _exit(cuCtxSynchronize());
    if (wait(&status) > 0 && WIFSIGNALED(status))
        raise(WTERMSIG(status));
}

static void query_stream(void *stream)
{
    cuStreamQuery(stream);
}

static void call_from_host_function(void)
{
    start(0);
    OK(cuLaunchHostFunc(NULL, query_stream, new_stream(0)));
    cuCtxSynchronize();
}

static void event_as_stream(void)
{
    start(0);
    new_stream(0);
    query_stream(new_event());
}

static void destroyed_stream(void)
{
    start(0);
    CUstream stream = new_stream(0);
    OK(cuStreamDestroy_v2(stream));
    new_stream(0);
    query_stream(stream);
}

static void stream_after_reset(void)
{
    start(0);
    CUstream stream = new_stream(0);
    reset_and_restart();
    cuStreamDestroy_v2(stream);
}

static void event_after_reset(void)
{
    start(0);
    CUevent event = new_event();
    reset_and_restart();
    cuEventQuery(event);
}

static void destroyed_context(void)
{
    CUcontext context;

    start(0);
    OK(cuCtxCreate_v2(&context, 0, 0));
    OK(cuCtxDestroy_v2(context));
    cuCtxPushCurrent_v2(context);
}

static void freeing_twice(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    OK(cuMemFree_v2(device));
    cuMemFree_v2(device);
}

static void device_memory_after_reset(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    reset_and_restart();
    cuMemsetD8_v2(device, 0, 1);
}

static void registration_after_reset(void)
{
    start(0);
    void *host = pageable_bytes(KIB, 0);
    OK(cuMemHostRegister_v2(host, KIB, CU_MEMHOSTREGISTER_PORTABLE));
    reset_and_restart();
    cuMemHostUnregister(host);
}

static void unmapped_while_registered(void)
{
    start(0);
    void *host = pageable_bytes(MIB, 0);
    OK(cuMemHostRegister_v2(host, MIB, 0));
    munmap(host, MIB);
    pinned_bytes(MIB, 0); /* the kernel hands out the same hole again */
}

static void device_address_as_host(void)
{
    start(0);
    cuMemcpyHtoD_v2(device_bytes(KIB, 0), (void *) device_bytes(KIB, 0), KIB);
}

static void host_address_as_device(void)
{
    start(0);
    cuMemcpyDtoH_v2(pageable_bytes(KIB, 0), (uintptr_t) pageable_bytes(KIB, 0), KIB);
}

static void one_byte_into_the_neighbour(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    assert_int_equal(device_bytes(KIB, 0), device + KIB);
    cuMemcpyHtoD_v2(device + 1, pageable_bytes(KIB, 0), KIB);
}

static void one_row_too_many(void)
{
    start(0);
    cuMemsetD2D8_v2(device_bytes(KIB, 0), 256, 0, 1, 5);
}

static void overlap_by_one_byte(void)
{
    start(0);
    CUdeviceptr device = device_bytes(KIB, 0);
    cuMemcpyDtoD_v2(device + 99, device, 100);
}

static void unregister_under_a_copy(void)
{
    start(0);
    void *host = pageable_bytes(KIB, 0);
    OK(cuMemHostRegister_v2(host, KIB, 0));
    OK(cuMemcpyHtoDAsync_v2(device_bytes(KIB, 0), host, KIB, NULL));
    cuMemHostUnregister(host);
}

static void free_under_a_copy(void)
{
    start(0);
    void *host = pinned_bytes(KIB, 0);
    OK(cuMemcpyDtoHAsync_v2(host, device_bytes(KIB, 0), KIB, NULL));
    cuMemFreeHost(host);
}

static void push_without_pop(void)
{
    CUcontext context = start(0);

    for (int i = 0; i < 1000; i++)
        OK(cuCtxPushCurrent_v2(context));
}

static void versioned_name_in_control(void)
{
    control->calls("cuMemAlloc_v2");
}

#define BREAKS(rule, function)                                                                     \
    SCENARIO_WITH(function, .signal = SIGABRT, .message = "rule " rule " broken")

static void every_rule_has_a_scenario(void);

static const struct scenario scenarios[] = {
    BREAKS("old-abi", bare_name),
    BREAKS("call-after-fork", call_in_child),
    BREAKS("call-in-host-function", call_from_host_function),
    BREAKS("unknown-handle", event_as_stream),
    BREAKS("dead-handle", destroyed_stream),
    BREAKS("dead-handle", stream_after_reset),
    BREAKS("dead-handle", event_after_reset),
    BREAKS("dead-handle", destroyed_context),
    BREAKS("dead-memory", freeing_twice),
    BREAKS("dead-memory", device_memory_after_reset),
    BREAKS("dead-memory", registration_after_reset),
    BREAKS("dead-memory", unmapped_while_registered),
    BREAKS("wrong-memory-kind", device_address_as_host),
    BREAKS("wrong-memory-kind", host_address_as_device),
    BREAKS("out-of-bounds", one_byte_into_the_neighbour),
    BREAKS("out-of-bounds", one_row_too_many),
    BREAKS("overlapping-copy", overlap_by_one_byte),
    BREAKS("unpin-in-flight", unregister_under_a_copy),
    BREAKS("unpin-in-flight", free_under_a_copy),
    BREAKS("unbalanced-push", push_without_pop),
    BREAKS("bad-control-argument", versioned_name_in_control),
    SCENARIO(every_rule_has_a_scenario),
};

#define RULE_MESSAGE(rule, name) "rule " name " broken",

static void every_rule_has_a_scenario(void)
{
    static const char *const messages[] = {RULES(RULE_MESSAGE)};

    for (size_t rule = 0; rule < LENGTH(messages); rule++) {
        bool tested = false;
        for (size_t i = 0; i < LENGTH(scenarios); i++)
            tested |= scenarios[i].message && strcmp(scenarios[i].message, messages[rule]) == 0;
        if (!tested)
            fail_msg("no scenario expects \"%s\"", messages[rule]);
    }
}

int main(void)
{
    return run_scenarios(scenarios, LENGTH(scenarios));
}
