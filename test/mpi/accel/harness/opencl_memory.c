#include "opencl_memory.h"

#include "drivers.h"
#include "harness.h"

static struct opencl_calls cl;

void *opencl_create_buffer(void *context, uint64_t flags, size_t size, void *host)
{
    int status;
    void *mem = cl.CreateBuffer(context, flags, size, host, &status);
    CHECK_DRIVER(status);
    return mem;
}

void *opencl_create_sub_buffer(void *parent, uint64_t flags, size_t offset, size_t size)
{
    int status;
    const size_t region[] = {offset, size};
    void *mem = cl.CreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, region, &status);
    CHECK_DRIVER(status);
    return mem;
}

void opencl_adopt(allocation_t *allocation, void *mem)
{
    allocation->handle = mem;
    if (allocation->memory->api == DEVICE_OPENCL_ATTACH)
        MPIX_Accel_cl_attach(mem, (void **) &allocation->address);
}

static void allocate(allocation_t *allocation)
{
    const memory_t *memory = allocation->memory;
    opencl_adopt(allocation,
                 opencl_create_buffer(memory->context, memory->flags, allocation->size, NULL));
}

static void release(allocation_t *allocation)
{
    if (allocation->address)
        MPIX_Accel_cl_detach(allocation->address);
    CHECK_DRIVER(cl.ReleaseMemObject(allocation->handle));
}

/* Both ways go through an ordinary buffer, since the flags may shut the host out. */

static void enqueue_write(const allocation_t *allocation, const void *bytes)
{
    const memory_t *memory = allocation->memory;
    size_t size = allocation->size;
    void *copy = opencl_create_buffer(memory->context, CL_MEM_COPY_HOST_PTR, size, (void *) bytes);
    CHECK_DRIVER(
        cl.EnqueueCopyBuffer(memory->stream, copy, allocation->handle, 0, 0, size, 0, NULL, NULL));
    CHECK_DRIVER(cl.ReleaseMemObject(copy));
}

static void read_back(const allocation_t *allocation, void *bytes)
{
    const memory_t *memory = allocation->memory;
    size_t size = allocation->size;
    void *copy = opencl_create_buffer(memory->context, CL_MEM_READ_WRITE, size, NULL);
    CHECK_DRIVER(
        cl.EnqueueCopyBuffer(memory->stream, allocation->handle, copy, 0, 0, size, 0, NULL, NULL));
    CHECK_DRIVER(cl.EnqueueReadBuffer(memory->stream, copy, true, 0, size, bytes, 0, NULL, NULL));
    CHECK_DRIVER(cl.ReleaseMemObject(copy));
}

static void finish(const memory_t *memory)
{
    CHECK_DRIVER(cl.Finish(memory->stream));
}

memory_t opencl_memory(device_t *device, const char *name, uint64_t flags)
{
    cl = opencl_calls();
    return (memory_t){
        .name = name,
        .api = device_kind(device),
        .class = MEMORY_DEVICE,
        .flags = flags,
        .device = device_raw_device(device),
        .context = device_raw_context(device),
        .stream = device_raw_stream(device_default_stream(device)),
        .allocate = allocate,
        .release = release,
        .enqueue_write = enqueue_write,
        .read = read_back,
        .finish = finish,
    };
}

static void allocate_sub_buffer(allocation_t *allocation)
{
    const memory_t *memory = allocation->memory;
    void *parent = opencl_create_buffer(memory->context, memory->flags,
                                        allocation->size + 2 * SUB_BUFFER_ALIGNMENT, NULL);
    opencl_adopt(allocation,
                 opencl_create_sub_buffer(parent, 0, SUB_BUFFER_ALIGNMENT, allocation->size));
    CHECK_DRIVER(cl.ReleaseMemObject(parent));
}

memory_t opencl_sub_buffer_memory(memory_t buffers)
{
    buffers.allocate = allocate_sub_buffer;
    return buffers;
}
