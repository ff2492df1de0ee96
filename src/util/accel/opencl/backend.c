/* The OpenCL back end. */

#include "util/accel/opencl/address.h"

#include <stdlib.h>

typedef struct {
    accel_device_t base;
    cl_command_queue *helpers;
} opencl_device_t;

static cl_command_queue *helpers(accel_device_t *device)
{
    return ((opencl_device_t *) device)->helpers;
}

static cl_mem mem_of(const accel_buffer_t *buffer)
{
    return (cl_mem) buffer->place.allocation;
}

/* Devices */

static accel_status_t open_device(accel_device_t *device)
{
    cl_command_queue *queues = accel_zalloc(device->queue_count * sizeof(cl_command_queue));
    cl_int result = CL_SUCCESS;
    cl_bitfield type = 0;

    cl.GetDeviceInfo((cl_device_id) device->unit, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
    device->is_cpu = type & CL_DEVICE_TYPE_CPU;
    ((opencl_device_t *) device)->helpers = queues;
    for (unsigned i = 0; result == CL_SUCCESS && i < device->queue_count; i++)
        queues[i] = cl.CreateCommandQueue(device->context, (cl_device_id) device->unit, 0, &result);
    return opencl_status("clCreateCommandQueue", result);
}

static void drain_device(accel_device_t *device)
{
    for (unsigned i = 0; i < device->queue_count && !opencl_driver_is_gone(); i++)
        cl.Finish(helpers(device)[i]);
}

static void close_device(accel_device_t *device)
{
    for (unsigned i = 0; i < device->queue_count && !opencl_driver_is_gone(); i++) {
        if (helpers(device)[i])
            cl.ReleaseCommandQueue(helpers(device)[i]);
    }
    free(helpers(device));
}

static bool is_alive(accel_device_t *device)
{
    (void) device; /* our queues hold the context */
    return true;
}

static bool is_wanted(accel_device_t *device)
{
    return opencl_context_has_buffers(device->context);
}

/* Pinning. OpenCL cannot pin our memory, but a buffer like this is its own pinned kind. */

static accel_status_t pin(accel_device_t *device, pinned_memory_t *memory)
{
    cl_int result;
    cl_mem mem = cl.CreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                 memory->size, NULL, &result);

    if (result != CL_SUCCESS)
        return opencl_status("clCreateBuffer", result);

    void *host = cl.EnqueueMapBuffer(helpers(device)[0], mem, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                     0, memory->size, 0, NULL, NULL, &result);
    if (result != CL_SUCCESS) {
        cl.ReleaseMemObject(mem);
        return opencl_status("clEnqueueMapBuffer", result);
    }
    memory->host = host;
    memory->handle = mem;
    return ACCEL_OK;
}

static void unpin(accel_device_t *device, const pinned_memory_t *memory)
{
    if (opencl_driver_is_gone())
        return;
    cl.EnqueueUnmapMemObject(helpers(device)[0], memory->handle, memory->host, 0, NULL, NULL);
    cl.Finish(helpers(device)[0]);
    cl.ReleaseMemObject(memory->handle);
}

/* Events */

/* A command that has not been flushed may never start. */
static accel_status_t flush(cl_command_queue queue, cl_event last, void **event)
{
    accel_status_t status = OPENCL_CALL(Flush, queue);

    if (status == ACCEL_OK)
        *event = last;
    else
        cl.ReleaseEvent(last);
    return status;
}

static bool poll_event(accel_device_t *device, void *polled, bool wait, accel_status_t *status)
{
    cl_event event = polled;
    cl_int state = CL_COMPLETE;

    (void) device;
    if (!wait)
        cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, NULL);
    if (state > CL_COMPLETE)
        return false;
    /* Only waiting makes the data visible. It also reports a command that failed. */
    *status = OPENCL_CALL(WaitForEvents, 1, &event);
    return true;
}

static void release_event(accel_device_t *device, void *event)
{
    (void) device;
    if (!opencl_driver_is_gone())
        cl.ReleaseEvent(event);
}

/* Buffers */

static accel_status_t check(accel_place_t *place)
{
    cl_command_queue queue = place->after.handle;
    cl_context context;
    cl_device_id device;

    if (!place->after.is_set)
        return ACCEL_OK;
    if (!queue ||
        cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL) ||
        cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL))
        return accel_fail(ACCEL_ERR_ARGUMENT, "%p is not a command queue", (void *) queue);
    if (context != place->context)
        return accel_fail(ACCEL_ERR_ARGUMENT,
                          "the command queue belongs to another context than the cl_mem");
    place->unit = (uintptr_t) device;
    return ACCEL_OK;
}

static accel_status_t hold(accel_buffer_t *buffer)
{
    cl_command_queue queue = buffer->place.after.handle;
    cl_event marker;

    accel_status_t status = OPENCL_CALL(RetainMemObject, mem_of(buffer));
    if (status != ACCEL_OK || !buffer->place.after.is_set)
        return status;

    status = OPENCL_CALL(EnqueueMarkerWithWaitList, queue, 0, NULL, &marker);
    if (status == ACCEL_OK)
        status = flush(queue, marker, &buffer->queue_fence);
    if (status != ACCEL_OK)
        cl.ReleaseMemObject(mem_of(buffer));
    return status;
}

static void drop(accel_buffer_t *buffer)
{
    if (!opencl_driver_is_gone())
        cl.ReleaseMemObject(mem_of(buffer));
}

static accel_status_t copy(accel_buffer_t *buffer, unsigned queue, accel_direction_t direction,
                           size_t offset, void *host, size_t size, void **event)
{
    cl_command_queue helper = helpers(buffer->device)[queue];
    cl_event done;
    accel_status_t status;

    if (direction == ACCEL_TO_HOST)
        status = OPENCL_CALL(EnqueueReadBuffer, helper, mem_of(buffer), CL_FALSE, offset, size,
                             host, 0, NULL, &done);
    else
        status = OPENCL_CALL(EnqueueWriteBuffer, helper, mem_of(buffer), CL_FALSE, offset, size,
                             host, 0, NULL, &done);
    if (status == ACCEL_OK)
        status = flush(helper, done, event);
    if (status != ACCEL_OK)
        cl.Finish(helper);
    return status;
}

const accel_backend_t accel_opencl_backend = {
    .device_size = sizeof(opencl_device_t),
    .is_supported = opencl_driver_is_installed,
    .locate = opencl_locate,
    .check = check,
    .open_device = open_device,
    .drain_device = drain_device,
    .close_device = close_device,
    .is_alive = is_alive,
    .is_wanted = is_wanted,
    .pin = pin,
    .unpin = unpin,
    .hold = hold,
    .drop = drop,
    .copy = copy,
    .poll = poll_event,
    .release_event = release_event,
};
