/* Host memory as a device, so that callers need no special case. Copies complete at once. */
#include "device_backend.h"
#include "fatal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct device_driver *host_driver(void)
{
    static const struct device_driver driver = {.device_count = 1};
    return &driver;
}

static void *host_handle_of(int index)
{
    (void) index;
    return NULL;
}

static void host_open(device_t *device)
{
    device->class = DEVICE_CLASS_HOST;
    snprintf(device->name, sizeof(device->name), "host memory");
}

static void *alloc_page_aligned(size_t size)
{
    void *memory = NULL;
    if (posix_memalign(&memory, (size_t) sysconf(_SC_PAGESIZE), size) != 0)
        fatal("out of host memory for %zu bytes", size);
    return memory;
}

static void host_alloc(device_buffer_t *buffer, size_t size)
{
    buffer->handle = alloc_page_aligned(size);
}

static void host_free(device_buffer_t *buffer)
{
    free(buffer->handle);
}

static void host_pinned_alloc(device_pinned_t *pinned, size_t size)
{
    pinned->address = alloc_page_aligned(size);
}

static void host_pinned_free(device_pinned_t *pinned)
{
    free(pinned->address);
}

static void host_read(device_buffer_t *buffer, size_t offset, void *host, size_t size,
                      device_stream_t *stream, device_event_t *done)
{
    (void) stream;
    (void) done;
    memcpy(host, (const char *) buffer->handle + offset, size);
}

static void host_write(device_buffer_t *buffer, size_t offset, const void *host, size_t size,
                       device_stream_t *stream, device_event_t *done)
{
    (void) stream;
    (void) done;
    memcpy((char *) buffer->handle + offset, host, size);
}

static void host_copy(device_buffer_t *to, size_t to_offset, device_buffer_t *from,
                      size_t from_offset, size_t size, device_stream_t *stream)
{
    host_read(from, from_offset, (char *) to->handle + to_offset, size, stream, NULL);
}

static void host_clear(device_buffer_t *buffer, size_t offset, size_t size, device_stream_t *stream)
{
    (void) stream;
    memset((char *) buffer->handle + offset, 0, size);
}

static void ignore_device(device_t *device)
{
    (void) device;
}

static void ignore_stream(device_stream_t *stream)
{
    (void) stream;
}

static void ignore_event(device_event_t *event)
{
    (void) event;
}

static void ignore_order(device_event_t *event, device_stream_t *stream)
{
    (void) event;
    (void) stream;
}

static bool always_complete(device_event_t *event)
{
    (void) event;
    return true;
}

const struct device_backend device_backend_host = {
    .driver = host_driver,
    .handle_of = host_handle_of,
    .open = host_open,
    .close = ignore_device,
    .alloc = host_alloc,
    .free = host_free,
    .pinned_alloc = host_pinned_alloc,
    .pinned_free = host_pinned_free,
    .stream_create = ignore_stream,
    .stream_destroy = ignore_stream,
    .stream_wait = ignore_stream,
    .event_create = ignore_event,
    .event_destroy = ignore_event,
    .event_test = always_complete,
    .event_wait = ignore_event,
    .event_record = ignore_order,
    .event_follow = ignore_order,
    .read = host_read,
    .write = host_write,
    .copy = host_copy,
    .clear = host_clear,
};
