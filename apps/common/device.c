/* The part of device.h that is the same for every back end: objects, checks and dispatch. */
#include "device_backend.h"
#include "fatal.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    const struct device_backend *backend;
} kinds[DEVICE_KIND_COUNT] = {
    [DEVICE_HOST] = {"host", &device_backend_host},
    [DEVICE_CUDA] = {"cuda", &device_backend_cuda},
    [DEVICE_OPENCL_ATTACH] = {"opencl-attach", &device_backend_opencl},
    [DEVICE_OPENCL_ATTRIBUTES] = {"opencl-attributes", &device_backend_opencl},
};

static atomic_long wait_count;
static atomic_size_t pinned_bytes;
static atomic_size_t pinned_peak;

const char *device_kind_name(device_kind_t kind)
{
    return kinds[kind].name;
}

bool device_kind_parse(const char *name, device_kind_t *kind)
{
    for (device_kind_t candidate = 0; candidate < DEVICE_KIND_COUNT; candidate++) {
        if (strcmp(name, kinds[candidate].name) == 0) {
            *kind = candidate;
            return true;
        }
    }
    return false;
}

const char *device_unavailable(device_kind_t kind)
{
    const struct device_driver *driver = kinds[kind].backend->driver();
    return driver->device_count > 0 ? NULL : driver->why_unavailable;
}

int device_count(device_kind_t kind)
{
    return kinds[kind].backend->driver()->device_count;
}

void *device_driver_symbol(device_kind_t kind, const char *name)
{
    void *library = kinds[kind].backend->driver()->library;
    return library ? dlsym(library, name) : NULL;
}

static device_t *open_handle(device_kind_t kind, void *handle)
{
    device_t *device = calloc_or_die(1, sizeof(*device));
    device->backend = kinds[kind].backend;
    device->kind = kind;
    device->handle = handle;
    device->largest_buffer = SIZE_MAX;
    device->vector_width = 1;
    device->backend->open(device);
    device->default_stream = device_stream_create(device);
    return device;
}

device_t *device_open(device_kind_t kind, int index)
{
    int count = device_count(kind);
    if (count == 0)
        fatal("%s is unavailable: %s", kinds[kind].name, device_unavailable(kind));
    if (index < 0 || index >= count)
        fatal("there is no %s device %d: the last is %d", kinds[kind].name, index, count - 1);
    return open_handle(kind, kinds[kind].backend->handle_of(index));
}

device_t *device_open_given(const MPIX_Accel_device *given)
{
    if (given->cuda_ordinal >= 0)
        return device_open(DEVICE_CUDA, given->cuda_ordinal);
    if (!given->cl_device)
        return device_open(DEVICE_HOST, 0);
    if (device_unavailable(DEVICE_OPENCL_ATTACH))
        fatal("OpenCL is unavailable: %s", device_unavailable(DEVICE_OPENCL_ATTACH));
    return open_handle(DEVICE_OPENCL_ATTACH, given->cl_device);
}

void device_close(device_t *device)
{
    device_stream_destroy(device->default_stream);
    device->backend->close(device);
    free(device);
}

device_kind_t device_kind(const device_t *device)
{
    return device->kind;
}

device_class_t device_class(const device_t *device)
{
    return device->class;
}

const char *device_name(const device_t *device)
{
    return device->name;
}

size_t device_largest_buffer(const device_t *device)
{
    return device->largest_buffer;
}

int device_vector_width(const device_t *device)
{
    return device->vector_width;
}

/* Both drivers refuse an empty allocation. */
static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

device_buffer_t *device_alloc(device_t *device, size_t size)
{
    device_buffer_t *buffer = calloc_or_die(1, sizeof(*buffer));
    buffer->device = device;
    buffer->size = size;
    device->backend->alloc(buffer, at_least_one(size));
    return buffer;
}

void device_free(device_buffer_t *buffer)
{
    device_mpi_forget(buffer);
    buffer->device->backend->free(buffer);
    free(buffer);
}

device_pinned_t *device_pinned_alloc(device_t *device, size_t size)
{
    device_pinned_t *pinned = calloc_or_die(1, sizeof(*pinned));
    pinned->device = device;
    pinned->size = size;
    device->backend->pinned_alloc(pinned, at_least_one(size));

    size_t held = atomic_fetch_add(&pinned_bytes, size) + size;
    size_t peak = pinned_peak;
    while (peak < held && !atomic_compare_exchange_weak(&pinned_peak, &peak, held))
        continue;
    return pinned;
}

void device_pinned_free(device_pinned_t *pinned)
{
    pinned->device->backend->pinned_free(pinned);
    pinned_bytes -= pinned->size;
    free(pinned);
}

size_t device_pinned_peak(void)
{
    return pinned_peak;
}

void *device_pinned_address(const device_pinned_t *pinned)
{
    return pinned->address;
}

device_stream_t *device_stream_create(device_t *device)
{
    device_stream_t *stream = calloc_or_die(1, sizeof(*stream));
    stream->device = device;
    device->backend->stream_create(stream);
    return stream;
}

void device_stream_destroy(device_stream_t *stream)
{
    stream->device->backend->stream_destroy(stream);
    free(stream);
}

void device_stream_wait(device_stream_t *stream)
{
    wait_count++;
    stream->device->backend->stream_wait(stream);
}

device_event_t *device_event_create(device_t *device)
{
    device_event_t *event = calloc_or_die(1, sizeof(*event));
    event->device = device;
    device->backend->event_create(event);
    return event;
}

void device_event_destroy(device_event_t *event)
{
    event->device->backend->event_destroy(event);
    free(event);
}

bool device_event_test(device_event_t *event)
{
    return event->device->backend->event_test(event);
}

void device_event_wait(device_event_t *event)
{
    wait_count++;
    event->device->backend->event_wait(event);
}

long device_wait_count(void)
{
    return wait_count;
}

void device_event_record(device_event_t *event, device_stream_t *stream)
{
    event->device->backend->event_record(event, stream);
}

void device_stream_follow(device_stream_t *stream, device_event_t *event)
{
    event->device->backend->event_follow(event, stream);
}

static void check_range(const device_buffer_t *buffer, size_t offset, size_t size)
{
    if (offset > buffer->size || size > buffer->size - offset)
        fatal("%zu bytes at offset %zu lie outside a buffer of %zu bytes", size, offset,
              buffer->size);
}

void device_read_async(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                       device_stream_t *stream, device_event_t *done)
{
    check_range(buffer, offset, size);
    if (size > 0)
        buffer->device->backend->read(buffer, offset, host, size, stream, done);
}

void device_write_async(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                        device_stream_t *stream, device_event_t *done)
{
    check_range(buffer, offset, size);
    if (size > 0)
        buffer->device->backend->write(buffer, offset, host, size, stream, done);
}

void device_copy_async(device_buffer_t *to, size_t to_offset, device_buffer_t *from,
                       size_t from_offset, size_t size, device_stream_t *stream)
{
    check_range(to, to_offset, size);
    check_range(from, from_offset, size);
    if (size > 0)
        to->device->backend->copy(to, to_offset, from, from_offset, size, stream);
}

void device_clear_async(device_buffer_t *buffer, size_t offset, size_t size,
                        device_stream_t *stream)
{
    check_range(buffer, offset, size);
    if (size > 0)
        buffer->device->backend->clear(buffer, offset, size, stream);
}

/* The drivers' own blocking writes may return before the data has reached the device. */
void device_write(device_buffer_t *buffer, size_t offset, const void *host, size_t size)
{
    device_stream_t *stream = buffer->device->default_stream;
    device_write_async(buffer, offset, host, size, stream, NULL);
    device_stream_wait(stream);
}

void device_read(device_buffer_t *buffer, size_t offset, void *host, size_t size)
{
    device_stream_t *stream = buffer->device->default_stream;
    device_read_async(buffer, offset, host, size, stream, NULL);
    device_stream_wait(stream);
}

void *device_raw_device(const device_t *device)
{
    return device->handle;
}

void *device_raw_context(const device_t *device)
{
    return device->context;
}

void *device_raw_buffer(const device_buffer_t *buffer)
{
    return buffer->handle;
}

void *device_raw_stream(const device_stream_t *stream)
{
    return stream->handle;
}

device_stream_t *device_default_stream(const device_t *device)
{
    return device->default_stream;
}
