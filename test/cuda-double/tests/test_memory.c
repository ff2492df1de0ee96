/* Device memory, pinned memory and pointer attributes. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "harness.h"

static void the_host_cannot_read_device_memory(void)
{
    start(0);
    assert_true(holds((const unsigned char *) device_bytes(KIB, 1), KIB, 1));
}

static void a_freed_address_returns_with_a_new_id(void)
{
    start(0);
    CUdeviceptr first = device_bytes(MIB, 0), second;
    uint64_t id = attribute_of(first, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    device_bytes(MIB, 0);
    FAILS(cuMemFree_v2(first + 1), INVALID_VALUE);
    OK(cuMemFree_v2(first));

    start(1);
    OK(cuMemAlloc_v2(&second, KIB));
    assert_int_equal(second, first);
    assert_int_not_equal(attribute_of(second, CU_POINTER_ATTRIBUTE_BUFFER_ID), id);
    assert_false(device_holds(second, KIB, 0));
}

static void huge_allocations_are_cheap_and_finite(void)
{
    const size_t size = 3072 * MIB;
    size_t available, total;
    CUdeviceptr address, more;
    struct rusage usage;

    start(0);
    OK(cuMemAlloc_v2(&address, size));
    OK(cuMemsetD8_v2(address + size - KIB, 9, KIB));
    OK(cuCtxSynchronize());
    assert_true(device_holds(address + size - KIB, KIB, 9));
    getrusage(RUSAGE_SELF, &usage);
    assert_true(usage.ru_maxrss * KIB < 64 * MIB);

    OK(cuMemGetInfo_v2(&available, &total));
    assert_int_equal(total - available, size);
    FAILS(cuMemAlloc_v2(&more, available + 1), OUT_OF_MEMORY);
    FAILS(cuMemAlloc_v2(&more, 0), INVALID_VALUE);
    OK(cuMemFree_v2(address));
    OK(cuMemGetInfo_v2(&available, &total));
    assert_int_equal(available, total);
}

static void interior_pointers_need_no_context(void)
{
    CUcontext context = start(1);
    CUdeviceptr base = device_bytes(1000, 0), last = base + 999, found;
    size_t size;

    OK(cuMemGetAddressRange_v2(&found, &size, last));
    assert_true(found == base && size == 1000);
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_DEVICE_POINTER), last);

    OK(cuCtxSetCurrent(NULL));
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_MEMORY_TYPE), CU_MEMORYTYPE_DEVICE);
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_CONTEXT), (uintptr_t) context);
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL), 1);
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), base);
    assert_int_equal(attribute_of(last, CU_POINTER_ATTRIBUTE_RANGE_SIZE), 1000);
    FAILS(cuPointerGetAttribute(&found, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, last),
          INVALID_CONTEXT);
    FAILS(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, last + 1), INVALID_VALUE);
    FAILS(cuMemGetAddressRange_v2(&found, &size, last), INVALID_CONTEXT);
}

static void only_the_plural_query_accepts_unknown_pointers(void)
{
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_IS_MANAGED};
    unsigned type = 99, managed = 0xffff;
    void *values[] = {&type, &managed};

    OK(cuInit(0));
    FAILS(cuPointerGetAttribute(&type, attributes[0], (uintptr_t) &type), INVALID_VALUE);
    OK(cuPointerGetAttributes(LENGTH(attributes), attributes, values, (uintptr_t) &type));
    assert_int_equal(type, 0);
    assert_int_equal(managed, 0xff00);
}

static void registrations_may_share_a_page_but_no_byte(void)
{
    start(0);
    unsigned char *host = pageable_bytes(64 * KIB, 0);

    OK(cuMemHostRegister_v2(host + 100, 100, 0));
    FAILS(cuMemHostRegister_v2(host + 100, 100, 0), HOST_MEMORY_ALREADY_REGISTERED);
    FAILS(cuMemHostRegister_v2(host, 101, 0), HOST_MEMORY_ALREADY_REGISTERED);
    OK(cuMemHostRegister_v2(host, 100, 0));
    assert_int_equal(attribute_of((uintptr_t) host, CU_POINTER_ATTRIBUTE_MEMORY_TYPE),
                     CU_MEMORYTYPE_HOST);
    FAILS(cuMemcpyHtoD_v2(device_bytes(KIB, 0), host + 100, 101), INVALID_VALUE);
    FAILS(cuMemHostUnregister(host + 1), HOST_MEMORY_NOT_REGISTERED);
    FAILS(cuMemFreeHost(host), INVALID_VALUE);
    OK(cuMemHostUnregister(host));
    FAILS(cuMemHostUnregister(host), HOST_MEMORY_NOT_REGISTERED);
    assert_int_equal(stats_of(0).pinned_bytes, 100);
    assert_int_equal(stats_of(0).peak_pinned_bytes, 200);

    OK(cuMemHostUnregister(host + 100));
    munmap(host, 64 * KIB);
    FAILS(cuMemHostRegister_v2(host, 100, 0), INVALID_VALUE);
}

static void registered_memory_has_a_second_address_on_request(void)
{
    start(0);
    unsigned char *host = pageable_bytes(2 * KIB, 0);
    CUdeviceptr mapped;

    OK(cuMemHostRegister_v2(host, KIB, CU_MEMHOSTREGISTER_READ_ONLY));
    FAILS(cuMemHostGetDevicePointer_v2(&mapped, host, 0), INVALID_VALUE);
    FAILS(cuMemcpyDtoH_v2(host, device_bytes(KIB, 0), KIB), INVALID_VALUE);

    host += KIB;
    OK(cuMemHostRegister_v2(host, KIB, CU_MEMHOSTREGISTER_DEVICEMAP));
    OK(cuMemHostGetDevicePointer_v2(&mapped, host + 8, 0));
    assert_int_not_equal(mapped, (uintptr_t) host + 8);
    OK(cuMemsetD8_v2(mapped, 5, 8));
    assert_true(holds(host, 8, 0) && holds(host + 8, 8, 5));
}

int main(void)
{
    static const struct scenario scenarios[] = {
        SCENARIO_WITH(the_host_cannot_read_device_memory, .signal = SIGSEGV),
        SCENARIO(a_freed_address_returns_with_a_new_id),
        SCENARIO(huge_allocations_are_cheap_and_finite),
        SCENARIO(interior_pointers_need_no_context),
        SCENARIO(only_the_plural_query_accepts_unknown_pointers),
        SCENARIO(registrations_may_share_a_page_but_no_byte),
        SCENARIO(registered_memory_has_a_second_address_on_request),
    };

    return run_scenarios(scenarios, LENGTH(scenarios));
}
