/* CUDA through the driver API, declared here so that no toolkit is needed. */
#include "device_backend.h"
#include "fatal.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>

typedef int CUresult;
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;

enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_NOT_READY = 600,
    CU_MEMHOSTALLOC_PORTABLE = 0x1,
    CU_STREAM_NON_BLOCKING = 0x1,
    CU_EVENT_DISABLE_TIMING = 0x2,
};

/* Name, suffix of the symbol, parameters. Without its suffix, a name is an older ABI. */
#define CUDA_FUNCTIONS(X)                                                                          \
    X(cuInit, "", (unsigned flags))                                                                \
    X(cuGetErrorName, "", (CUresult error, const char **name))                                     \
    X(cuDeviceGetCount, "", (int *count))                                                          \
    X(cuDeviceGet, "", (CUdevice * device, int ordinal))                                           \
    X(cuDeviceGetName, "", (char *name, int size, CUdevice device))                                \
    X(cuDeviceTotalMem, "_v2", (size_t * size, CUdevice device))                                   \
    X(cuDevicePrimaryCtxRetain, "", (void **context, CUdevice device))                             \
    X(cuDevicePrimaryCtxRelease, "_v2", (CUdevice device))                                         \
    X(cuCtxPushCurrent, "_v2", (void *context))                                                    \
    X(cuCtxPopCurrent, "_v2", (void **context))                                                    \
    X(cuMemAlloc, "_v2", (CUdeviceptr * address, size_t size))                                     \
    X(cuMemFree, "_v2", (CUdeviceptr address))                                                     \
    X(cuMemHostAlloc, "", (void **address, size_t size, unsigned flags))                           \
    X(cuMemFreeHost, "", (void *address))                                                          \
    X(cuMemcpyDtoHAsync, "_v2", (void *to, CUdeviceptr from, size_t size, void *stream))           \
    X(cuMemcpyHtoDAsync, "_v2", (CUdeviceptr to, const void *from, size_t size, void *stream))     \
    X(cuMemcpyDtoDAsync, "_v2", (CUdeviceptr to, CUdeviceptr from, size_t size, void *stream))     \
    X(cuMemsetD8Async, "", (CUdeviceptr to, unsigned char value, size_t size, void *stream))       \
    X(cuStreamCreate, "", (void **stream, unsigned flags))                                         \
    X(cuStreamDestroy, "_v2", (void *stream))                                                      \
    X(cuStreamSynchronize, "", (void *stream))                                                     \
    X(cuStreamWaitEvent, "", (void *stream, void *event, unsigned flags))                          \
    X(cuEventCreate, "", (void **event, unsigned flags))                                           \
    X(cuEventDestroy, "_v2", (void *event))                                                        \
    X(cuEventRecord, "", (void *event, void *stream))                                              \
    X(cuEventQuery, "", (void *event))                                                             \
    X(cuEventSynchronize, "", (void *event))                                                       \
    X(cuModuleLoadData, "", (void **module, const void *image))                                    \
    X(cuModuleUnload, "", (void *module))                                                          \
    X(cuModuleGetFunction, "", (void **function, void *module, const char *name))                  \
    X(cuLaunchKernel, "",                                                                          \
      (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,        \
       unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **parameters, \
       void **extra))

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declarator
#define DECLARE(name, suffix, parameters) static CUresult(*name) parameters;
CUDA_FUNCTIONS(DECLARE)

#define SYMBOL(name, suffix, parameters) {#name suffix, (void *) &(name)},
static const struct device_symbol symbols[] = {CUDA_FUNCTIONS(SYMBOL)};

static struct device_driver driver;

static const char *error_name(CUresult result)
{
    const char *name = NULL;
    return cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "unknown CUDA error";
}

static void check(CUresult result, const char *call)
{
    if (result != CUDA_SUCCESS)
        fatal("%s failed: %s (%d)", call, error_name(result), result);
}

#define CHECK(call) check(call, #call)

static void push_context(const device_t *device)
{
    CHECK(cuCtxPushCurrent(device->context));
}

static void pop_context(void)
{
    void *popped = NULL;
    CHECK(cuCtxPopCurrent(&popped));
}

#define CHECK_IN_CONTEXT(device, call) (push_context(device), check(call, #call), pop_context())

static void start_driver(void)
{
    if (!device_driver_load(&driver, "libcuda.so.1", symbols, sizeof(symbols) / sizeof(*symbols)))
        return;

    CUresult result = cuInit(0);
    if (result != CUDA_SUCCESS) {
        device_driver_set_unavailable(&driver, "cuInit failed: %s (%d)", error_name(result),
                                      result);
        return;
    }
    CHECK(cuDeviceGetCount(&driver.device_count));
    if (driver.device_count == 0)
        device_driver_set_unavailable(&driver, "the CUDA driver has no device");
}

static const struct device_driver *cuda_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    return &driver;
}

static void *cuda_handle_of(int index)
{
    CUdevice handle = 0;
    CHECK(cuDeviceGet(&handle, index));
    return (void *) (intptr_t) handle;
}

static void cuda_open(device_t *device)
{
    CUdevice handle = (CUdevice) (intptr_t) device->handle;
    CHECK(cuDeviceGetName(device->name, sizeof(device->name), handle));
    CHECK(cuDeviceTotalMem(&device->largest_buffer, handle));
    CHECK(cuDevicePrimaryCtxRetain(&device->context, handle));

    bool is_double = dlsym(driver.library, "cuda_double_control") != NULL;
    device->class = is_double ? DEVICE_CLASS_DOUBLE : DEVICE_CLASS_GPU;
}

static void cuda_close(device_t *device)
{
    CHECK(cuDevicePrimaryCtxRelease((CUdevice) (intptr_t) device->handle));
}

static CUdeviceptr address_in(const device_buffer_t *buffer, size_t offset)
{
    return (uintptr_t) buffer->handle + offset;
}

static void cuda_alloc(device_buffer_t *buffer, size_t size)
{
    CUdeviceptr address = 0;
    CHECK_IN_CONTEXT(buffer->device, cuMemAlloc(&address, size));
    buffer->handle = (void *) (uintptr_t) address;
}

static void cuda_free(device_buffer_t *buffer)
{
    CHECK_IN_CONTEXT(buffer->device, cuMemFree(address_in(buffer, 0)));
}

static void cuda_pinned_alloc(device_pinned_t *pinned, size_t size)
{
    CHECK_IN_CONTEXT(pinned->device,
                     cuMemHostAlloc(&pinned->address, size, CU_MEMHOSTALLOC_PORTABLE));
}

static void cuda_pinned_free(device_pinned_t *pinned)
{
    CHECK_IN_CONTEXT(pinned->device, cuMemFreeHost(pinned->address));
}

static void cuda_stream_create(device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device, cuStreamCreate(&stream->handle, CU_STREAM_NON_BLOCKING));
}

static void cuda_stream_destroy(device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device, cuStreamDestroy(stream->handle));
}

static void cuda_stream_wait(device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device, cuStreamSynchronize(stream->handle));
}

static void cuda_event_create(device_event_t *event)
{
    CHECK_IN_CONTEXT(event->device, cuEventCreate(&event->handle, CU_EVENT_DISABLE_TIMING));
}

static void cuda_event_destroy(device_event_t *event)
{
    CHECK_IN_CONTEXT(event->device, cuEventDestroy(event->handle));
}

static bool cuda_event_test(device_event_t *event)
{
    push_context(event->device);
    CUresult result = cuEventQuery(event->handle);
    if (result != CUDA_ERROR_NOT_READY)
        check(result, "cuEventQuery");
    pop_context();
    return result == CUDA_SUCCESS;
}

static void cuda_event_wait(device_event_t *event)
{
    CHECK_IN_CONTEXT(event->device, cuEventSynchronize(event->handle));
}

static void cuda_event_record(device_event_t *event, device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device, cuEventRecord(event->handle, stream->handle));
}

static void cuda_event_follow(device_event_t *event, device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device, cuStreamWaitEvent(stream->handle, event->handle, 0));
}

static void cuda_read(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                      device_stream_t *stream, device_event_t *done)
{
    push_context(stream->device);
    CHECK(cuMemcpyDtoHAsync(host, address_in(buffer, offset), size, stream->handle));
    if (done)
        CHECK(cuEventRecord(done->handle, stream->handle));
    pop_context();
}

static void cuda_write(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                       device_stream_t *stream, device_event_t *done)
{
    push_context(stream->device);
    CHECK(cuMemcpyHtoDAsync(address_in(buffer, offset), host, size, stream->handle));
    if (done)
        CHECK(cuEventRecord(done->handle, stream->handle));
    pop_context();
}

static void cuda_copy(device_buffer_t *to, size_t to_offset, device_buffer_t *from,
                      size_t from_offset, size_t size, device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device,
                     cuMemcpyDtoDAsync(address_in(to, to_offset), address_in(from, from_offset),
                                       size, stream->handle));
}

static void cuda_clear(device_buffer_t *buffer, size_t offset, size_t size, device_stream_t *stream)
{
    CHECK_IN_CONTEXT(stream->device,
                     cuMemsetD8Async(address_in(buffer, offset), 0, size, stream->handle));
}

static void cuda_program_load(device_program_t *program, const device_source_t *source,
                              const char *opencl_options)
{
    (void) opencl_options;
    CHECK_IN_CONTEXT(program->device, cuModuleLoadData(&program->handle, source->ptx));
}

static void cuda_program_free(device_program_t *program)
{
    CHECK_IN_CONTEXT(program->device, cuModuleUnload(program->handle));
}

static void cuda_kernel_create(device_kernel_t *kernel, device_program_t *program, const char *name)
{
    CHECK_IN_CONTEXT(kernel->device, cuModuleGetFunction(&kernel->handle, program->handle, name));
}

/* A function goes with its module. */
static void cuda_kernel_destroy(device_kernel_t *kernel)
{
    (void) kernel;
}

static void cuda_launch(device_kernel_t *kernel, const uint32_t *groups, const uint32_t *group_size,
                        const device_argument_t *arguments, int argument_count,
                        device_stream_t *stream)
{
    void *parameters[DEVICE_MAX_ARGUMENTS];
    for (int i = 0; i < argument_count; i++)
        parameters[i] = (void *) arguments[i].value;
    CHECK_IN_CONTEXT(stream->device, cuLaunchKernel(kernel->handle, groups[0], groups[1], groups[2],
                                                    group_size[0], group_size[1], group_size[2], 0,
                                                    stream->handle, parameters, NULL));
}

const struct device_backend device_backend_cuda = {
    .driver = cuda_driver,
    .handle_of = cuda_handle_of,
    .open = cuda_open,
    .close = cuda_close,
    .alloc = cuda_alloc,
    .free = cuda_free,
    .pinned_alloc = cuda_pinned_alloc,
    .pinned_free = cuda_pinned_free,
    .stream_create = cuda_stream_create,
    .stream_destroy = cuda_stream_destroy,
    .stream_wait = cuda_stream_wait,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_test = cuda_event_test,
    .event_wait = cuda_event_wait,
    .event_record = cuda_event_record,
    .event_follow = cuda_event_follow,
    .read = cuda_read,
    .write = cuda_write,
    .copy = cuda_copy,
    .clear = cuda_clear,
    .program_load = cuda_program_load,
    .program_free = cuda_program_free,
    .kernel_create = cuda_kernel_create,
    .kernel_destroy = cuda_kernel_destroy,
    .launch = cuda_launch,
};
