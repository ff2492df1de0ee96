/*
 * Kernels on the devices of device.h. A source NAME.cl is written in the terms of kernel_dialect.h.
 * Make builds its $(call kernel_files,...), and test/cuda-double/kernels/ has its host build.
 */
#ifndef APPS_COMMON_DEVICE_KERNEL_H
#define APPS_COMMON_DEVICE_KERNEL_H

#include "device.h"

#include <stdint.h>

typedef struct device_program device_program_t;
typedef struct device_kernel device_kernel_t;

typedef struct {
    const char *ptx; /* empty if the build had no clang */
    const char *opencl;
} device_source_t;

#define DEVICE_EMBED_TEXT(name, file)                                                              \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection");        \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* Defines NAME_source, from NAME.cl. */
#define DEVICE_EMBED_SOURCE(name)                                                                  \
    DEVICE_EMBED_TEXT(name##_ptx, #name ".ptx");                                                   \
    DEVICE_EMBED_TEXT(name##_opencl, #name ".cl.txt");                                             \
    static const device_source_t name##_source = {name##_ptx, name##_opencl}

/* Why devices of the kind cannot run the source, or NULL if they can. */
const char *device_source_unavailable(device_kind_t kind, const device_source_t *source);

/* A program's launches must have finished before it is freed, and its kernels be freed first. */
device_program_t *device_program_load(device_t *device, const device_source_t *source);
/* With options for OpenCL's compiler. The PTX is as the build made it. */
device_program_t *device_program_load_with(device_t *device, const device_source_t *source,
                                           const char *opencl_options);
void device_program_free(device_program_t *program);

device_kernel_t *device_kernel_create(device_program_t *program, const char *name);
void device_kernel_destroy(device_kernel_t *kernel);

typedef struct {
    const void *value;
    size_t size;
} device_argument_t;

/* A variable of exactly the parameter's type. */
#define DEVICE_VALUE(variable) ((device_argument_t){&(variable), sizeof(variable)})
/* For a GLOBAL pointer. */
device_argument_t device_buffer_argument(const device_buffer_t *buffer);

/*
 * Starts at least `work_items`, in whole groups, so the kernel must ignore the surplus. The
 * arguments are copied. Only one thread at a time may launch a given kernel.
 */
void device_launch(device_kernel_t *kernel, uint32_t work_items, uint32_t group_size,
                   const device_argument_t *arguments, int argument_count, device_stream_t *stream);
/* The same with three dimensions of each. CUDA allows 65,535 groups along the last two. */
void device_launch_3d(device_kernel_t *kernel, const uint32_t *work_items,
                      const uint32_t *group_size, const device_argument_t *arguments,
                      int argument_count, device_stream_t *stream);

#endif
