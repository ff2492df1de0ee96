#include "memory.h"

#include "apps/common/fatal.h"

#include <stdlib.h>
#include <string.h>

static void host_allocate(allocation_t *allocation)
{
    allocation->address = calloc_or_die(1, allocation->size);
}

static void host_release(allocation_t *allocation)
{
    free(allocation->address);
}

static void host_write(const allocation_t *allocation, const void *bytes)
{
    memcpy(allocation->address, bytes, allocation->size);
}

static void host_read(const allocation_t *allocation, void *bytes)
{
    memcpy(bytes, allocation->address, allocation->size);
}

static void host_finish(const memory_t *memory)
{
    (void) memory;
}

const memory_t host_memory = {
    .name = "host",
    .api = DEVICE_HOST,
    .class = MEMORY_HOST,
    .allocate = host_allocate,
    .release = host_release,
    .enqueue_write = host_write,
    .read = host_read,
    .finish = host_finish,
};

allocation_t allocation_create(const memory_t *memory, size_t size)
{
    allocation_t allocation = {.memory = memory, .size = size};
    memory->allocate(&allocation);
    return allocation;
}

void allocation_free(allocation_t *allocation)
{
    allocation->memory->release(allocation);
}

memory_t memory_with_named_stream(memory_t memory)
{
    memory.names_stream = true;
    return memory;
}

device_kind_t memory_route_kind(const memory_t *memory)
{
    return memory->class == MEMORY_PINNED && !memory->names_stream ? DEVICE_HOST : memory->api;
}
