/* OpenCL buffers as kinds of memory. A test makes other kinds by replacing members of these. */
#ifndef TEST_OPENCL_MEMORY_H
#define TEST_OPENCL_MEMORY_H

#include "memory.h"

enum {
    /* A multiple of any device's alignment for sub-buffers. */
    SUB_BUFFER_ALIGNMENT = 4096
};

/* Buffers with these flags, in the device's context and named as its kind says. */
memory_t opencl_memory(device_t *device, const char *name, uint64_t flags);

/* Each is a sub-buffer instead, inside a parent that has the flags and is released at once. */
memory_t opencl_sub_buffer_memory(memory_t buffers);

/* These need an earlier opencl_memory(). */
void *opencl_create_buffer(void *context, uint64_t flags, size_t size, void *host);
void *opencl_create_sub_buffer(void *parent, uint64_t flags, size_t offset, size_t size);

/* For an `allocate`: the allocation is the start of `mem`, and takes over one reference to it. */
void opencl_adopt(allocation_t *allocation, void *mem);

#endif
