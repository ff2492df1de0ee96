/* The CUDA back end: devices, pinning, events and ordering. */

#include "util/accel/cuda/device.h"
#include "util/accel/order/parking.h"
#include "util/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Events are reused, so that a steady stream of messages creates none. */
typedef struct event {
    SLIST_ENTRY(event) link;
    CUevent handle;
    bool follows_copy; /* or else it is a fence */
} event_t;

/* An allocation whose plain copies may still be in flight; see settle(). */
typedef struct settling {
    STAILQ_ENTRY(settling) link;
    uintptr_t allocation;
    void *event;
} settling_t;

static void release_event(accel_device_t *base, void *event)
{
    SLIST_INSERT_HEAD(&cuda_device(base)->spare_events, (event_t *) event, link);
}

static void forget_oldest_settling(cuda_device_t *device)
{
    settling_t *oldest = STAILQ_FIRST(&device->settling);

    STAILQ_REMOVE_HEAD(&device->settling, link);
    release_event(&device->base, oldest->event);
    free(oldest);
}

/* Devices */

/* For pool and VMM memory on a device where the program has no context. */
static accel_status_t retain_primary(cuda_device_t *device)
{
    accel_status_t status = CUDA_CALL(DeviceGet, &device->primary_device, (int) device->base.unit);
    CUcontext primary = NULL;

    if (status == ACCEL_OK)
        status = CUDA_CALL(DevicePrimaryCtxRetain, &primary, device->primary_device);
    device->base.context = primary;
    device->base.unit = 0;
    device->retains_primary = status == ACCEL_OK;
    return status;
}

static accel_status_t create_resources(cuda_device_t *device)
{
    accel_status_t status = CUDA_CALL(MemAlloc, &device->canary, 1);

    if (status != ACCEL_OK)
        return status;
    status =
        cuda_status("cuPointerGetAttributes", cuda_buffer_id(device->canary, &device->canary_id));
    if (status != ACCEL_OK) {
        cu.MemFree(device->canary);
        device->canary = 0;
        return status;
    }

    /* Without these answers, we only do without 2D copies, affinity and priority. */
    int max_pitch = 0, least_priority = 0, priority = 0;
    CUdevice handle;
    if (cu.CtxGetDevice(&handle) == CUDA_SUCCESS) {
        cu.DeviceGetAttribute(&max_pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH, handle);
        cuda_find_pci(handle, &device->base);
    }
    device->base.max_pitch = max_pitch;
    device->base.has_doubles = true;
    /* A message should not wait for all the blocks of the program's kernels. */
    if (device->base.is_urgent)
        cu.CtxGetStreamPriorityRange(&least_priority, &priority);

    for (unsigned i = 0; status == ACCEL_OK && i < device->base.queue_count; i++)
        status = CUDA_CALL(StreamCreateWithPriority, &device->helpers[i], CU_STREAM_NON_BLOCKING,
                           priority);
    return status;
}

static accel_status_t open_device(accel_device_t *base)
{
    cuda_device_t *device = cuda_device(base);

    device->helpers = accel_zalloc(base->queue_count * sizeof(CUstream));
    STAILQ_INIT(&device->settling);

    accel_status_t status = device->base.context ? ACCEL_OK : retain_primary(device);
    if (status == ACCEL_OK)
        status = cuda_enter(device);
    if (status != ACCEL_OK)
        return status;
    status = create_resources(device);
    cuda_leave();
    return status;
}

static bool is_alive(accel_device_t *base)
{
    cuda_device_t *device = cuda_device(base);

    if (device->canary && cuda_allocation_is_gone(device->canary, device->canary_id))
        device->canary = 0;
    return device->canary != 0;
}

static bool canary_answers(const cuda_device_t *device)
{
    unsigned long long id;

    return device->canary && cuda_buffer_id(device->canary, &id) == CUDA_SUCCESS &&
           id == device->canary_id;
}

static bool is_surely_alive(accel_device_t *base)
{
    return canary_answers(cuda_device(base)) ||
           (is_alive(base) && canary_answers(cuda_device(base)));
}

static void drain_device(accel_device_t *base)
{
    cuda_device_t *device = cuda_device(base);

    if (!cuda_enter_if_alive(device))
        return;
    for (unsigned i = 0; i < base->queue_count; i++)
        cuda_drain(device->helpers[i]);
    cuda_leave();
}

static void close_device(accel_device_t *base)
{
    cuda_device_t *device = cuda_device(base);
    event_t *event;

    while (!STAILQ_EMPTY(&device->settling))
        forget_oldest_settling(device);
    if (cuda_enter_if_alive(device)) {
        SLIST_FOREACH (event, &device->spare_events, link)
            cu.EventDestroy(event->handle);
        for (unsigned i = 0; i < base->queue_count && device->helpers[i]; i++)
            cu.StreamDestroy(device->helpers[i]);
        for (accel_program_t program = 0; program < ACCEL_PROGRAM_COUNT; program++) {
            if (device->modules[program])
                cu.ModuleUnload(device->modules[program]);
        }
        cu.MemFree(device->canary);
        cuda_leave();
    }
    if (device->retains_primary)
        cu.DevicePrimaryCtxRelease(device->primary_device);

    while ((event = SLIST_FIRST(&device->spare_events))) {
        SLIST_REMOVE_HEAD(&device->spare_events, link);
        free(event);
    }
    free(device->helpers);
}

/* Pinning. The memory is ours, not the driver's, so that it survives a reset. */

static accel_status_t pin_in_place(accel_device_t *base, void *host, size_t size)
{
    if (!is_alive(base))
        return accel_fail(ACCEL_ERR_TRANSFER, "the CUDA context has been destroyed");

    accel_status_t status = cuda_enter(cuda_device(base));
    if (status != ACCEL_OK)
        return status;
    status = CUDA_CALL(MemHostRegister, host, size, CU_MEMHOSTREGISTER_PORTABLE);
    cuda_leave();
    return status;
}

static void unpin_in_place(accel_device_t *base, void *host)
{
    if (cuda_enter_if_alive(cuda_device(base))) {
        cu.MemHostUnregister(host);
        cuda_leave();
    }
}

static accel_status_t pin(accel_device_t *base, pinned_memory_t *memory)
{
    void *host = host_map(memory->size, -1);

    if (!host)
        return accel_fail(ACCEL_ERR_TRANSFER, "cannot map %zu bytes", memory->size);

    accel_status_t status = pin_in_place(base, host, memory->size);
    if (status == ACCEL_OK)
        memory->host = host;
    else
        munmap(host, memory->size);
    return status;
}

static void unpin(accel_device_t *base, const pinned_memory_t *memory)
{
    unpin_in_place(base, memory->host);
    munmap(memory->host, memory->size);
}

/* Events */

typedef enum {
    AFTER_OUR_COPY,
    AFTER_DEFAULT_STREAMS,
    AFTER_NAMED_STREAM,
} purpose_t;

static accel_status_t take_event(cuda_device_t *device, event_t **event)
{
    CUevent handle;

    *event = SLIST_FIRST(&device->spare_events);
    if (*event) {
        SLIST_REMOVE_HEAD(&device->spare_events, link);
        return ACCEL_OK;
    }

    const accel_status_t status = CUDA_CALL(EventCreate, &handle, CU_EVENT_DISABLE_TIMING);
    if (status == ACCEL_OK) {
        *event = accel_zalloc(sizeof(**event));
        (*event)->handle = handle;
    }
    return status;
}

/* In the device's context. */
static accel_status_t record(cuda_device_t *device, CUstream stream, purpose_t purpose,
                             void **recorded)
{
    event_t *event;
    accel_status_t status = take_event(device, &event);

    if (status != ACCEL_OK)
        return status;

    const unsigned depth = purpose == AFTER_NAMED_STREAM ? parking_stand_aside(&device->base) : 0;
    status = CUDA_CALL(EventRecord, event->handle, stream);
    parking_step_back(depth);
    event->follows_copy = purpose == AFTER_OUR_COPY;
    if (status == ACCEL_OK)
        *recorded = event;
    else
        release_event(&device->base, event);
    return status;
}

static CUresult call_to_wait(CUstream stream, const event_t *event, bool wait)
{
    if (!event)
        return cu.StreamSynchronize(stream);
    return wait ? cu.EventSynchronize(event->handle) : cu.EventQuery(event->handle);
}

/* For the event, or if there is none, the stream. A driver may or may not want a current context
 * for that, so we go without until it has said so. */
static CUresult await(accel_device_t *device, CUstream stream, const event_t *event, bool wait)
{
    static bool needs_context;
    CUresult result =
        needs_context ? CUDA_ERROR_INVALID_CONTEXT : call_to_wait(stream, event, wait);

    if (result == CUDA_ERROR_INVALID_CONTEXT && cuda_enter(cuda_device(device)) == ACCEL_OK) {
        needs_context = true;
        result = call_to_wait(stream, event, wait);
        cuda_leave();
    }
    return result;
}

static bool poll_event(accel_device_t *base, void *polled, bool wait, accel_status_t *status)
{
    const event_t *event = polled;
    CUresult result = await(base, NULL, event, wait);

    if (result == CUDA_ERROR_NOT_READY && !wait)
        return false;
    /* The error may be another operation's, with our copy still on its way. */
    if (result != CUDA_SUCCESS && event->follows_copy)
        drain_device(base);
    *status = cuda_status(wait ? "cuEventSynchronize" : "cuEventQuery", result);
    return true;
}

static accel_status_t finish(accel_device_t *base, unsigned queue)
{
    CUresult result = await(base, cuda_device(base)->helpers[queue], NULL, true);

    if (result != CUDA_SUCCESS)
        drain_device(base);
    return cuda_status("cuStreamSynchronize", result);
}

/* Parts */

static bool is_settling(cuda_device_t *device, uintptr_t allocation)
{
    const settling_t *entry;

    while ((entry = STAILQ_FIRST(&device->settling)) &&
           cu.EventQuery(((event_t *) entry->event)->handle) == CUDA_SUCCESS)
        forget_oldest_settling(device);
    STAILQ_FOREACH (entry, &device->settling, link) {
        if (entry->allocation == allocation)
            return true;
    }
    return false;
}

static accel_status_t add_settling(cuda_device_t *device, uintptr_t allocation)
{
    void *event;
    accel_status_t status = record(device, CUDA_PER_THREAD_STREAM, AFTER_DEFAULT_STREAMS, &event);

    if (status == ACCEL_OK) {
        settling_t *entry = accel_malloc(sizeof(*entry));

        *entry = (settling_t){.allocation = allocation, .event = event};
        STAILQ_INSERT_TAIL(&device->settling, entry, link);
    }
    return status;
}

/* A plain cuMemcpy or cuMemset may return with its data in flight on a default stream, and
 * our helpers would overtake it. SYNC_MEMOPS makes later ones wait. Until the earlier ones
 * have landed, transfers go behind the per-thread stream, which waits for the legacy one. */
static accel_status_t settle(cuda_device_t *device, accel_part_t *part)
{
    const accel_place_t *place = &part->place;
    const unsigned on = 1;

    if (!is_settling(device, place->allocation) && !place->is_unsettled)
        return ACCEL_OK;

    /* Pool and VMM memory refuse, and so stay unsettled. */
    bool is_first =
        place->is_unsettled && cu.PointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
                                                      place->allocation) == CUDA_SUCCESS;
    if (cu.StreamQuery(CUDA_LEGACY_STREAM) == CUDA_SUCCESS &&
        cu.StreamQuery(CUDA_PER_THREAD_STREAM) == CUDA_SUCCESS)
        return ACCEL_OK;

    accel_status_t status = is_first ? add_settling(device, place->allocation) : ACCEL_OK;
    if (status != ACCEL_OK)
        return status;
    return record(device, CUDA_PER_THREAD_STREAM, AFTER_DEFAULT_STREAMS, &part->settling_fence);
}

static accel_status_t hold(accel_part_t *part)
{
    cuda_device_t *device = cuda_device(part->device);
    const accel_queue_t *after = &part->place.after;

    if (part->place.is_ordered ||
        (!after->is_set && !part->place.is_unsettled && STAILQ_EMPTY(&device->settling)))
        return ACCEL_OK;

    accel_status_t status = cuda_enter(device);
    if (status != ACCEL_OK)
        return status;
    status = settle(device, part);
    if (status == ACCEL_OK && after->is_set && cu.StreamQuery(after->handle) != CUDA_SUCCESS)
        status = record(device, after->handle, AFTER_NAMED_STREAM, &part->queue_fence);
    cuda_leave();
    return status;
}

static void drop(accel_part_t *part)
{
    (void) part; /* CUDA allocations are not counted */
}

static accel_status_t begin(accel_device_t *device, accel_batch_kind_t kind)
{
    cuda_device(device)->batch_kind = kind;
    return cuda_enter(cuda_device(device));
}

static accel_status_t end(accel_device_t *base, unsigned queue, accel_status_t status, void **event)
{
    cuda_device_t *device = cuda_device(base);

    if (status == ACCEL_OK && device->batch_kind == ACCEL_BATCH_EVENT)
        status = record(device, device->helpers[queue], AFTER_OUR_COPY, event);
    if (status != ACCEL_OK)
        cuda_drain(device->helpers[queue]);
    else if (device->batch_kind == ACCEL_BATCH_BLOCKING)
        status = finish(base, queue);
    cuda_leave();
    return status;
}

const accel_backend_t accel_cuda_backend = {
    .device_size = sizeof(cuda_device_t),
    .is_flat = true,
    .is_supported = cuda_driver_is_installed,
    .survey = cuda_survey,
    .are_peers = cuda_are_peers,
    .locate = cuda_locate,
    .locate_with = cuda_locate_pinned,
    .check = cuda_check,
    .open_device = open_device,
    .drain_device = drain_device,
    .close_device = close_device,
    .is_alive = is_alive,
    .is_surely_alive = is_surely_alive,
    .is_wanted = is_alive,
    .pin = pin,
    .unpin = unpin,
    .pin_in_place = pin_in_place,
    .unpin_in_place = unpin_in_place,
    .ipc = &cuda_ipc,
    .ordering = &cuda_ordering,
    .hold = hold,
    .drop = drop,
    .allocate = cuda_allocate,
    .deallocate = cuda_deallocate,
    .give_address = cuda_give_address,
    .load_kernels = cuda_load_kernels,
    .begin = begin,
    .copy = cuda_copy,
    .launch = cuda_launch,
    .end = end,
    .finish = finish,
    .poll = poll_event,
    .release_event = release_event,
};
