/* The OpenCL back end: devices, pinning, events and ordering. */

#include "util/accel/opencl/address.h"
#include "util/accel/opencl/device.h"
#include "util/accel/opencl/usm.h"
#include "util/accel/order/parking.h"

#include <stdlib.h>

static cl_command_queue *helpers(accel_device_t *device)
{
    return opencl_device(device)->helpers;
}

/* Devices */

static accel_status_t open_device(accel_device_t *device)
{
    cl_command_queue *queues = accel_zalloc(device->queue_count * sizeof(cl_command_queue));
    cl_int result = CL_SUCCESS;
    cl_bitfield type = 0, doubles = 0;
    cl_uint is_unified = CL_FALSE;

    cl.GetDeviceInfo((cl_device_id) device->unit, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
    /* A simulator claims to be every type. */
    device->is_cpu = (type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU)) == CL_DEVICE_TYPE_CPU;
    cl.GetDeviceInfo((cl_device_id) device->unit, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(is_unified),
                     &is_unified, NULL);
    device->is_unified = is_unified;
    cl.GetDeviceInfo((cl_device_id) device->unit, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof(doubles),
                     &doubles, NULL);
    device->has_doubles = doubles != 0;
    opencl_find_pci(device);
    device->max_pitch = INT32_MAX; /* no query tells, and some drivers keep it in 32 bits */
    opencl_device(device)->helpers = queues;
    for (unsigned i = 0; result == CL_SUCCESS && i < device->queue_count; i++)
        queues[i] = cl.CreateCommandQueue(device->context, (cl_device_id) device->unit, 0, &result);
    return opencl_status("clCreateCommandQueue", result);
}

/* Buffers and slots are reused after this, so if one way to wait fails, it tries the other. */
static accel_status_t finish(accel_device_t *device, unsigned queue)
{
    const cl_int result = cl.Finish(helpers(device)[queue]);
    cl_event marker;

    if (result != CL_SUCCESS &&
        cl.EnqueueMarkerWithWaitList(helpers(device)[queue], 0, NULL, &marker) == CL_SUCCESS) {
        cl.WaitForEvents(1, &marker);
        cl.ReleaseEvent(marker);
    }
    return opencl_status("clFinish", result);
}

static void drain_device(accel_device_t *device)
{
    for (unsigned i = 0; i < device->queue_count && !opencl_driver_is_gone(); i++)
        finish(device, i);
}

static void close_device(accel_device_t *device)
{
    for (unsigned i = 0; i < device->queue_count && !opencl_driver_is_gone(); i++) {
        if (helpers(device)[i])
            cl.ReleaseCommandQueue(helpers(device)[i]);
    }
    opencl_unload_kernels(device);
    free(helpers(device));
}

static bool is_alive(accel_device_t *device)
{
    (void) device; /* our queues hold the context */
    return true;
}

static bool is_wanted(accel_device_t *device)
{
    return opencl_device(device)->has_unattached_usm ||
           opencl_context_is_attached(device->context) ||
           opencl_context_has_buffers(device->context);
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
    finish(device, 0);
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

    if (!wait)
        cl.GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(state), &state, NULL);
    if (state > CL_COMPLETE)
        return false;
    /* Only waiting makes the data visible. It also reports a command that failed. */
    *status = OPENCL_CALL(WaitForEvents, 1, &event);
    /* The failure may be the wait's own, with our command still on its way. */
    if (*status != ACCEL_OK && !accel_device_is_blocked(device))
        drain_device(device);
    return true;
}

static void release_event(accel_device_t *device, void *event)
{
    (void) device;
    if (!opencl_driver_is_gone())
        cl.ReleaseEvent(event);
}

/* Parts */

static accel_status_t locate(const void *address, accel_place_t *place)
{
    accel_status_t status = opencl_locate_range(address, place);

    if (status == ACCEL_OK && !place->backend)
        opencl_locate_usm(address, place);
    return status;
}

static accel_status_t check(accel_place_t *place)
{
    cl_context context;
    cl_device_id device;

    if (!place->after.is_set)
        return ACCEL_OK;

    accel_status_t status = opencl_describe_queue(place->after.handle, &context, &device);
    if (status != ACCEL_OK)
        return status;
    if (context != place->context)
        return accel_fail(ACCEL_ERR_ARGUMENT,
                          "the command queue belongs to another context than the %s",
                          place->flavour == OPENCL_BUFFER ? "cl_mem" : "memory");
    place->unit = (uintptr_t) device;
    return ACCEL_OK;
}

/* Pointers are not counted. */
static bool needs_reference(const accel_part_t *part)
{
    return part->place.flavour == OPENCL_BUFFER && !part->is_awaited;
}

static void drop(accel_part_t *part)
{
    if (needs_reference(part))
        opencl_release_mem(opencl_mem(&part->place));
}

static accel_status_t start_usm(opencl_device_t *device)
{
    device->has_unattached_usm = !opencl_context_is_attached(device->base.context);
    device->usm = opencl_usm_of((cl_device_id) device->base.unit);
    return device->usm ? ACCEL_OK
                       : accel_fail(ACCEL_ERR_UNSUPPORTED, "the queue's device has no USM");
}

static accel_status_t hold(accel_part_t *part)
{
    cl_command_queue queue = part->place.after.handle;
    accel_status_t status = ACCEL_OK;
    cl_event marker;

    if (needs_reference(part))
        status = OPENCL_CALL(RetainMemObject, opencl_mem(&part->place));
    else if (part->place.flavour == OPENCL_USM)
        status = start_usm(opencl_device(part->device));
    if (status != ACCEL_OK || !part->place.after.is_set)
        return status;

    const unsigned depth = parking_stand_aside(part->device);
    status = OPENCL_CALL(EnqueueMarkerWithWaitList, queue, 0, NULL, &marker);
    if (status == ACCEL_OK)
        status = flush(queue, marker, &part->queue_fence);
    parking_step_back(depth);
    if (status != ACCEL_OK)
        drop(part);
    return status;
}

/* Batches */

static accel_status_t begin(accel_device_t *device, accel_batch_kind_t kind)
{
    opencl_device(device)->batch_kind = kind;
    opencl_device(device)->last_command = NULL;
    return ACCEL_OK;
}

static accel_status_t end(accel_device_t *base, unsigned queue, accel_status_t status, void **event)
{
    const opencl_device_t *device = opencl_device(base);
    cl_event last = device->last_command;

    if (last && status == ACCEL_OK)
        status = flush(device->helpers[queue], last, event);
    else if (last)
        cl.ReleaseEvent(last);

    if (status != ACCEL_OK)
        finish(base, queue);
    else if (device->batch_kind == ACCEL_BATCH_BLOCKING && !device->has_read)
        status = finish(base, queue);
    return status;
}

const accel_backend_t accel_opencl_backend = {
    .device_size = sizeof(opencl_device_t),
    .is_supported = opencl_driver_is_installed,
    .survey = opencl_survey,
    .locate = locate,
    .locate_with = opencl_locate_usm_with,
    .check = check,
    .open_device = open_device,
    .drain_device = drain_device,
    .close_device = close_device,
    .is_alive = is_alive,
    .is_surely_alive = is_alive,
    .is_wanted = is_wanted,
    .pin = pin,
    .unpin = unpin,
    .map = opencl_map,
    .unmap = opencl_unmap,
    .ordering = &opencl_ordering,
    .hold = hold,
    .drop = drop,
    .allocate = opencl_allocate,
    .deallocate = opencl_deallocate,
    .give_address = opencl_give_address,
    .load_kernels = opencl_load_kernels,
    .begin = begin,
    .copy = opencl_copy,
    .launch = opencl_launch,
    .end = end,
    .finish = finish,
    .poll = poll_event,
    .release_event = release_event,
};
