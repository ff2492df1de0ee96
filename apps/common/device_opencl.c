/* OpenCL 1.2 through the ICD loader. */
#include "device_backend.h"

#ifdef HAVE_CL_CL_H

#include "fatal.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PLATFORMS = 16,
    MAX_DEVICES = 64
};

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(GetPlatformIDs)                                                                              \
    X(GetPlatformInfo)                                                                             \
    X(GetDeviceIDs)                                                                                \
    X(GetDeviceInfo)                                                                               \
    X(CreateContext)                                                                               \
    X(ReleaseContext)                                                                              \
    X(CreateBuffer)                                                                                \
    X(ReleaseMemObject)                                                                            \
    X(CreateCommandQueue)                                                                          \
    X(ReleaseCommandQueue)                                                                         \
    X(EnqueueMapBuffer)                                                                            \
    X(EnqueueUnmapMemObject)                                                                       \
    X(EnqueueReadBuffer)                                                                           \
    X(EnqueueWriteBuffer)                                                                          \
    X(EnqueueCopyBuffer)                                                                           \
    X(EnqueueFillBuffer)                                                                           \
    X(CreateProgramWithSource)                                                                     \
    X(BuildProgram)                                                                                \
    X(GetProgramBuildInfo)                                                                         \
    X(ReleaseProgram)                                                                              \
    X(CreateKernel)                                                                                \
    X(ReleaseKernel)                                                                               \
    X(SetKernelArg)                                                                                \
    X(EnqueueNDRangeKernel)                                                                        \
    X(EnqueueMarkerWithWaitList)                                                                   \
    X(EnqueueBarrierWithWaitList)                                                                  \
    X(Flush)                                                                                       \
    X(Finish)                                                                                      \
    X(GetEventInfo)                                                                                \
    X(WaitForEvents)                                                                               \
    X(ReleaseEvent)

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a declarator
#define DECLARE(name) __typeof__(cl##name) *name;
static struct {
    OPENCL_FUNCTIONS(DECLARE)
} cl;

#define SYMBOL(name) {"cl" #name, (void *) &cl.name},
static const struct device_symbol symbols[] = {OPENCL_FUNCTIONS(SYMBOL)};

static struct device_driver driver;
static cl_device_id devices[MAX_DEVICES];

static void check(cl_int status, const char *function)
{
    if (status != CL_SUCCESS)
        fatal("%s failed with OpenCL error %d", function, status);
}

#define CALL(name, ...) check(cl.name(__VA_ARGS__), "cl" #name)

static bool platform_name_contains(cl_platform_id candidate, const char *text)
{
    char name[256] = "";
    CALL(GetPlatformInfo, candidate, CL_PLATFORM_NAME, sizeof(name), name, NULL);
    return strcasestr(name, text) != NULL;
}

/* Takes the devices of `type` from the first platform of the wanted name that has some. */
static bool choose_devices(const cl_platform_id *platforms, cl_uint platform_count,
                           const char *wanted, cl_device_type type)
{
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_uint count = 0;
        if (wanted && !platform_name_contains(platforms[i], wanted))
            continue;
        if (cl.GetDeviceIDs(platforms[i], type, MAX_DEVICES, devices, &count) != CL_SUCCESS ||
            count == 0)
            continue;
        driver.device_count = count < MAX_DEVICES ? (int) count : MAX_DEVICES;
        return true;
    }
    return false;
}

static void start_driver(void)
{
    if (!device_driver_load(&driver, "libOpenCL.so.1", symbols, sizeof(symbols) / sizeof(*symbols)))
        return;

    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    if (cl.GetPlatformIDs(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS || count == 0) {
        device_driver_set_unavailable(&driver, "no OpenCL platform is installed");
        return;
    }

    const char *wanted = getenv("ACCEL_OPENCL_PLATFORM");
    if (choose_devices(platforms, count, wanted, CL_DEVICE_TYPE_GPU) ||
        choose_devices(platforms, count, wanted, CL_DEVICE_TYPE_ALL))
        return;
    if (wanted)
        device_driver_set_unavailable(
            &driver, "no OpenCL platform with a device matches ACCEL_OPENCL_PLATFORM=%s", wanted);
    else
        device_driver_set_unavailable(&driver, "no OpenCL platform has a device");
}

static const struct device_driver *opencl_driver(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_driver);
    return &driver;
}

static void *opencl_handle_of(int index)
{
    return devices[index];
}

static void find_limits(device_t *device)
{
    cl_ulong largest = 0;
    cl_uint width = 1;
    CALL(GetDeviceInfo, device->handle, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof(largest), &largest,
         NULL);
    CALL(GetDeviceInfo, device->handle, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, sizeof(width), &width,
         NULL);
    device->largest_buffer = largest;
    while (device->class == DEVICE_CLASS_CPU && 2U * device->vector_width <= width)
        device->vector_width *= 2;
}

static void opencl_open(device_t *device)
{
    cl_device_id id = device->handle;
    cl_platform_id platform = NULL;
    cl_device_type type = 0;
    CALL(GetDeviceInfo, id, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
    CALL(GetDeviceInfo, id, CL_DEVICE_NAME, sizeof(device->name), device->name, NULL);
    device->class = (type & CL_DEVICE_TYPE_CPU) ? DEVICE_CLASS_CPU : DEVICE_CLASS_GPU;
    CALL(GetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    find_limits(device);

    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties) platform, 0};
    cl_int status = CL_SUCCESS;
    device->context = cl.CreateContext(properties, 1, &id, NULL, NULL, &status);
    check(status, "clCreateContext");
}

static void opencl_close(device_t *device)
{
    CALL(ReleaseContext, device->context);
}

static cl_mem create_buffer(const device_t *device, cl_mem_flags flags, size_t size)
{
    cl_int status = CL_SUCCESS;
    cl_mem mem = cl.CreateBuffer(device->context, flags, size, NULL, &status);
    if (status != CL_SUCCESS)
        fatal("clCreateBuffer of %zu bytes failed with OpenCL error %d", size, status);
    return mem;
}

static void opencl_alloc(device_buffer_t *buffer, size_t size)
{
    buffer->handle = create_buffer(buffer->device, CL_MEM_READ_WRITE, size);
}

static void opencl_free(device_buffer_t *buffer)
{
    CALL(ReleaseMemObject, buffer->handle);
}

/* OpenCL has no call that pins memory, but drivers do pin a mapped ALLOC_HOST_PTR buffer. */
static void opencl_pinned_alloc(device_pinned_t *pinned, size_t size)
{
    cl_command_queue queue = pinned->device->default_stream->handle;
    cl_int status = CL_SUCCESS;
    pinned->handle = create_buffer(pinned->device, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size);
    pinned->address =
        cl.EnqueueMapBuffer(queue, pinned->handle, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0,
                            NULL, NULL, &status);
    check(status, "clEnqueueMapBuffer");
}

static void opencl_pinned_free(device_pinned_t *pinned)
{
    cl_command_queue queue = pinned->device->default_stream->handle;
    CALL(EnqueueUnmapMemObject, queue, pinned->handle, pinned->address, 0, NULL, NULL);
    CALL(Finish, queue);
    CALL(ReleaseMemObject, pinned->handle);
}

static void opencl_stream_create(device_stream_t *stream)
{
    cl_int status = CL_SUCCESS;
    stream->handle =
        cl.CreateCommandQueue(stream->device->context, stream->device->handle, 0, &status);
    check(status, "clCreateCommandQueue");
}

static void opencl_stream_destroy(device_stream_t *stream)
{
    CALL(ReleaseCommandQueue, stream->handle);
}

static void opencl_stream_wait(device_stream_t *stream)
{
    CALL(Finish, stream->handle);
}

/* A cl_event belongs to one command, so the handle is NULL whenever none is being followed. */
static void opencl_event_create(device_event_t *event)
{
    event->handle = NULL;
}

static void opencl_event_clear(device_event_t *event)
{
    if (event->handle)
        CALL(ReleaseEvent, event->handle);
    event->handle = NULL;
}

static void opencl_event_wait(device_event_t *event)
{
    cl_event handle = event->handle;
    if (handle)
        CALL(WaitForEvents, 1, &handle);
    opencl_event_clear(event);
}

static bool opencl_event_test(device_event_t *event)
{
    cl_int status = CL_COMPLETE;
    if (event->handle)
        CALL(GetEventInfo, event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
             &status, NULL);
    if (status > CL_COMPLETE)
        return false;

    /* Only a wait synchronizes memory. It also reports a command that failed. */
    opencl_event_wait(event);
    return true;
}

static void submit(device_stream_t *stream, device_event_t *done, cl_event handle)
{
    if (done) {
        opencl_event_clear(done);
        done->handle = handle;
    }
    CALL(Flush, stream->handle);
}

static void opencl_event_record(device_event_t *event, device_stream_t *stream)
{
    cl_event handle = NULL;
    CALL(EnqueueMarkerWithWaitList, stream->handle, 0, NULL, &handle);
    submit(stream, event, handle);
}

static void opencl_event_follow(device_event_t *event, device_stream_t *stream)
{
    cl_event handle = event->handle;
    if (handle)
        CALL(EnqueueBarrierWithWaitList, stream->handle, 1, &handle, NULL);
}

static void opencl_read(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                        device_stream_t *stream, device_event_t *done)
{
    cl_event handle = NULL;
    CALL(EnqueueReadBuffer, stream->handle, buffer->handle, CL_FALSE, offset, size, host, 0, NULL,
         done ? &handle : NULL);
    submit(stream, done, handle);
}

static void opencl_write(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                         device_stream_t *stream, device_event_t *done)
{
    cl_event handle = NULL;
    CALL(EnqueueWriteBuffer, stream->handle, buffer->handle, CL_FALSE, offset, size, host, 0, NULL,
         done ? &handle : NULL);
    submit(stream, done, handle);
}

static void opencl_copy(device_buffer_t *to, size_t to_offset, device_buffer_t *from,
                        size_t from_offset, size_t size, device_stream_t *stream)
{
    CALL(EnqueueCopyBuffer, stream->handle, from->handle, to->handle, from_offset, to_offset, size,
         0, NULL, NULL);
    CALL(Flush, stream->handle);
}

static void opencl_clear(device_buffer_t *buffer, size_t offset, size_t size,
                         device_stream_t *stream)
{
    const cl_uchar zero = 0;
    CALL(EnqueueFillBuffer, stream->handle, buffer->handle, &zero, sizeof(zero), offset, size, 0,
         NULL, NULL);
    CALL(Flush, stream->handle);
}

static _Noreturn void report_failed_build(const device_program_t *program, cl_int status)
{
    cl_device_id id = program->device->handle;
    size_t size = 0;
    CALL(GetProgramBuildInfo, program->handle, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc_or_die(size + 1, 1);
    CALL(GetProgramBuildInfo, program->handle, id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fprintf(stderr, "%s\n", log);
    free(log);
    fatal("clBuildProgram failed with OpenCL error %d", status);
}

static void opencl_program_load(device_program_t *program, const device_source_t *source,
                                const char *options)
{
    const char *text = source->opencl;
    cl_int status = CL_SUCCESS;
    program->handle = cl.CreateProgramWithSource(program->device->context, 1, &text, NULL, &status);
    check(status, "clCreateProgramWithSource");

    status = cl.BuildProgram(program->handle, 0, NULL, options, NULL, NULL);
    if (status != CL_SUCCESS)
        report_failed_build(program, status);
}

static void opencl_program_free(device_program_t *program)
{
    CALL(ReleaseProgram, program->handle);
}

static void opencl_kernel_create(device_kernel_t *kernel, device_program_t *program,
                                 const char *name)
{
    cl_int status = CL_SUCCESS;
    kernel->handle = cl.CreateKernel(program->handle, name, &status);
    if (status != CL_SUCCESS)
        fatal("clCreateKernel of %s failed with OpenCL error %d", name, status);
}

static void opencl_kernel_destroy(device_kernel_t *kernel)
{
    CALL(ReleaseKernel, kernel->handle);
}

static void opencl_launch(device_kernel_t *kernel, const uint32_t *groups,
                          const uint32_t *group_size, const device_argument_t *arguments,
                          int argument_count, device_stream_t *stream)
{
    const size_t local[] = {group_size[0], group_size[1], group_size[2]};
    const size_t global[] = {groups[0] * local[0], groups[1] * local[1], groups[2] * local[2]};
    for (int i = 0; i < argument_count; i++)
        CALL(SetKernelArg, kernel->handle, (cl_uint) i, arguments[i].size, arguments[i].value);
    CALL(EnqueueNDRangeKernel, stream->handle, kernel->handle, 3, NULL, global, local, 0, NULL,
         NULL);
    CALL(Flush, stream->handle);
}

const struct device_backend device_backend_opencl = {
    .driver = opencl_driver,
    .handle_of = opencl_handle_of,
    .open = opencl_open,
    .close = opencl_close,
    .alloc = opencl_alloc,
    .free = opencl_free,
    .pinned_alloc = opencl_pinned_alloc,
    .pinned_free = opencl_pinned_free,
    .stream_create = opencl_stream_create,
    .stream_destroy = opencl_stream_destroy,
    .stream_wait = opencl_stream_wait,
    .event_create = opencl_event_create,
    .event_destroy = opencl_event_clear,
    .event_test = opencl_event_test,
    .event_wait = opencl_event_wait,
    .event_record = opencl_event_record,
    .event_follow = opencl_event_follow,
    .read = opencl_read,
    .write = opencl_write,
    .copy = opencl_copy,
    .clear = opencl_clear,
    .program_load = opencl_program_load,
    .program_free = opencl_program_free,
    .kernel_create = opencl_kernel_create,
    .kernel_destroy = opencl_kernel_destroy,
    .launch = opencl_launch,
};

#else

static const struct device_driver *opencl_driver(void)
{
    static const struct device_driver driver = {
        .why_unavailable = "this program was built without <CL/cl.h>",
    };
    return &driver;
}

const struct device_backend device_backend_opencl = {.driver = opencl_driver};

#endif
