/* OpenCL buffers of every make: sub-buffers, access flags, the program's own storage, contexts. */
#include "apps/common/fatal.h"
#include "harness/drivers.h"
#include "harness/exercise.h"
#include "harness/harness.h"
#include "harness/opencl_memory.h"

#include <stdlib.h>

static bool has_opencl(void)
{
    return test_needs(DEVICE_OPENCL_ATTACH);
}

static memory_t buffers(const char *name, uint64_t flags)
{
    return opencl_memory(test_device(DEVICE_OPENCL_ATTACH), name, flags);
}

static memory_t plain_buffers(void)
{
    return buffers("a plain buffer", CL_MEM_READ_WRITE);
}

static void exercise_by_both_names(memory_t memory)
{
    exercise_memory(&memory);
    memory.api = DEVICE_OPENCL_ATTRIBUTES;
    exercise_memory(&memory);
}

static void exercise_flags(const char *name, uint64_t flags)
{
    if (has_opencl())
        exercise_by_both_names(buffers(name, flags));
}

#define EXERCISE_FLAGS(flags) exercise_flags(#flags, flags)

static void plain(void)
{
    EXERCISE_FLAGS(CL_MEM_READ_WRITE);
}

static void host_no_access(void)
{
    EXERCISE_FLAGS(CL_MEM_HOST_NO_ACCESS);
}

static void host_access_one_way(void)
{
    EXERCISE_FLAGS(CL_MEM_HOST_READ_ONLY);
    EXERCISE_FLAGS(CL_MEM_HOST_WRITE_ONLY);
}

static void kernel_access_one_way(void)
{
    EXERCISE_FLAGS(CL_MEM_READ_ONLY);
    EXERCISE_FLAGS(CL_MEM_WRITE_ONLY);
}

/* In one direction, only a copy within the device is left. */
static void closed_to_host_and_kernels(void)
{
    EXERCISE_FLAGS(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    EXERCISE_FLAGS(CL_MEM_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS);
}

static void host_storage_of_the_driver(void)
{
    EXERCISE_FLAGS(CL_MEM_ALLOC_HOST_PTR);
}

static void free_storage(void *mem, void *storage)
{
    (void) mem;
    free(storage);
}

static void allocate_at_an_odd_address(allocation_t *allocation)
{
    char *storage = calloc_or_die(1, allocation->size + 1);
    void *mem = opencl_create_buffer(allocation->memory->context, allocation->memory->flags,
                                     allocation->size, storage + 1);
    CHECK_DRIVER(opencl_calls().SetMemObjectDestructorCallback(mem, free_storage, storage));
    opencl_adopt(allocation, mem);
}

/* Offsets that look aligned are not, on a device that works in that storage. */
static void host_storage_at_an_odd_address(void)
{
    if (!has_opencl())
        return;
    memory_t memory = buffers("CL_MEM_USE_HOST_PTR", CL_MEM_USE_HOST_PTR);
    memory.allocate = allocate_at_an_odd_address;
    exercise_by_both_names(memory);
}

static void exercise_sub_buffers(const char *name, uint64_t flags)
{
    exercise_by_both_names(opencl_sub_buffer_memory(buffers(name, flags)));
}

static void sub_buffers(void)
{
    if (has_opencl())
        exercise_sub_buffers("a sub-buffer", CL_MEM_READ_WRITE);
}

static void sub_buffers_inherit_flags(void)
{
    if (has_opencl())
        exercise_sub_buffers("a closed sub-buffer", CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
}

static struct {
    void *mem;
    size_t half;
} parent;

static void allocate_lower_half_of_parent(allocation_t *allocation)
{
    CHECK(allocation->size <= parent.half);
    CHECK_DRIVER(opencl_calls().RetainMemObject(parent.mem));
    opencl_adopt(allocation, parent.mem);
}

static void allocate_child_in_upper_half(allocation_t *allocation)
{
    opencl_adopt(allocation,
                 opencl_create_sub_buffer(parent.mem, 0, parent.half, allocation->size));
}

static void parent_and_child_in_one_message(void)
{
    if (!has_opencl())
        return;

    memory_t lower = buffers("a parent", CL_MEM_READ_WRITE);
    memory_t upper = buffers("its child", CL_MEM_READ_WRITE);
    lower.allocate = allocate_lower_half_of_parent;
    upper.allocate = allocate_child_in_upper_half;
    parent.half = (4 * message_large_size() / SUB_BUFFER_ALIGNMENT + 2) * SUB_BUFFER_ALIGNMENT;
    parent.mem = opencl_create_buffer(lower.context, lower.flags, 2 * parent.half, NULL);
    exercise_pairing(&lower, &upper);
    exercise_pairing(&upper, &lower);

    lower.other_half = &upper;
    exercise_pairing(&lower, &host_memory);
    exercise_pairing(&host_memory, &lower);
    CHECK_DRIVER(opencl_calls().ReleaseMemObject(parent.mem));
}

static void struct_over_two_buffers(void)
{
    if (!has_opencl())
        return;

    const memory_t halves[] = {plain_buffers(),
                               buffers("CL_MEM_HOST_NO_ACCESS", CL_MEM_HOST_NO_ACCESS)};
    for (int i = 0; i < COUNT_OF(halves); i++) {
        memory_t memory = plain_buffers();
        memory.other_half = &halves[i];
        exercise_memory(&memory);
    }
}

static void named_queue(void)
{
    if (!has_opencl())
        return;
    exercise_stream_order(plain_buffers());
    exercise_stream_order(buffers("CL_MEM_HOST_NO_ACCESS", CL_MEM_HOST_NO_ACCESS));
}

static void several_contexts(void)
{
    if (!has_opencl())
        return;

    device_t *device = device_open(DEVICE_OPENCL_ATTACH, 0);
    memory_t first = plain_buffers();
    memory_t second = opencl_memory(device, "a second context", CL_MEM_READ_WRITE);
    exercise_pairing(&first, &second);
    exercise_pairing(&second, &first);
    first.other_half = &second;
    exercise_memory(&first);
    device_close(device);
}

static void *device_id(int index)
{
    device_t *device = device_open(DEVICE_OPENCL_ATTACH, index);
    void *id = device_raw_device(device);
    device_close(device);
    return id;
}

static void several_devices_in_a_context(void)
{
    if (!has_opencl())
        return;
    if (device_count(DEVICE_OPENCL_ATTACH) < 2) {
        test_skip("needs two OpenCL devices on one platform");
        return;
    }

    struct opencl_calls cl = opencl_calls();
    int status;
    void *ids[] = {device_id(0), device_id(1)};
    void *context = cl.CreateContext(NULL, COUNT_OF(ids), ids, NULL, NULL, &status);
    CHECK_DRIVER(status);

    memory_t on[] = {buffers("the first device", CL_MEM_READ_WRITE),
                     memory_with_named_stream(buffers("the second device", CL_MEM_READ_WRITE))};
    for (int i = 0; i < COUNT_OF(on); i++) {
        on[i].context = context;
        on[i].device = ids[i];
        on[i].stream = cl.CreateCommandQueue(context, ids[i], 0, &status);
        CHECK_DRIVER(status);
    }
    exercise_memory(&on[1]);
    exercise_memory(&on[0]);
    exercise_pairing(&on[0], &on[1]);
    exercise_pairing(&on[1], &on[0]);
    exercise_stream_order(on[1]);

    for (int i = 0; i < COUNT_OF(on); i++)
        CHECK_DRIVER(cl.ReleaseCommandQueue(on[i].stream));
    CHECK_DRIVER(cl.ReleaseContext(context));
}

static const test_case_t cases[] = {
    ONCE(plain),
    ONCE(host_no_access),
    ONCE(host_access_one_way),
    ONCE(kernel_access_one_way),
    ONCE(closed_to_host_and_kernels),
    ONCE(host_storage_of_the_driver),
    ONCE(host_storage_at_an_odd_address),
    ONCE(sub_buffers),
    ONCE(sub_buffers_inherit_flags),
    ONCE(parent_and_child_in_one_message),
    ONCE(struct_over_two_buffers),
    ONCE(named_queue),
    ONCE(several_contexts),
    ONCE(several_devices_in_a_context),
};

int main(int argc, char **argv)
{
    /* Other platforms ignore this. */
    setenv("POCL_DEVICES", "pthread pthread", false);
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
