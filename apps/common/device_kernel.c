/* The part of device_kernel.h that is the same for every back end. */
#include "device_backend.h"
#include "fatal.h"

#include <stdlib.h>

const char *device_source_unavailable(device_kind_t kind, const device_source_t *source)
{
    if (kind == DEVICE_HOST)
        return "host memory has no kernels";
    if (kind == DEVICE_CUDA && source->ptx[0] == '\0')
        return "this program was built without clang, so it has no CUDA kernels";
    return NULL;
}

device_program_t *device_program_load(device_t *device, const device_source_t *source)
{
    return device_program_load_with(device, source, "");
}

device_program_t *device_program_load_with(device_t *device, const device_source_t *source,
                                           const char *opencl_options)
{
    const char *reason = device_source_unavailable(device->kind, source);
    if (reason)
        fatal("%s", reason);

    device_program_t *program = calloc_or_die(1, sizeof(*program));
    program->device = device;
    device->backend->program_load(program, source, opencl_options);
    return program;
}

void device_program_free(device_program_t *program)
{
    program->device->backend->program_free(program);
    free(program);
}

device_kernel_t *device_kernel_create(device_program_t *program, const char *name)
{
    device_kernel_t *kernel = calloc_or_die(1, sizeof(*kernel));
    kernel->device = program->device;
    kernel->device->backend->kernel_create(kernel, program, name);
    return kernel;
}

void device_kernel_destroy(device_kernel_t *kernel)
{
    kernel->device->backend->kernel_destroy(kernel);
    free(kernel);
}

/* Both drivers take the address of the handle: a CUdeviceptr or a cl_mem. */
device_argument_t device_buffer_argument(const device_buffer_t *buffer)
{
    return (device_argument_t){(const void *) &buffer->handle, sizeof(buffer->handle)};
}

void device_launch(device_kernel_t *kernel, uint32_t work_items, uint32_t group_size,
                   const device_argument_t *arguments, int argument_count, device_stream_t *stream)
{
    device_launch_3d(kernel, (const uint32_t[]){work_items, 1, 1},
                     (const uint32_t[]){group_size, 1, 1}, arguments, argument_count, stream);
}

void device_launch_3d(device_kernel_t *kernel, const uint32_t *work_items,
                      const uint32_t *group_size, const device_argument_t *arguments,
                      int argument_count, device_stream_t *stream)
{
    uint32_t groups[3];
    for (int i = 0; i < 3; i++) {
        if (group_size[i] == 0 || argument_count > DEVICE_MAX_ARGUMENTS)
            fatal("cannot launch groups of %u with %d arguments", group_size[i], argument_count);
        if (work_items[i] == 0)
            return;
        groups[i] = (work_items[i] - 1) / group_size[i] + 1;
    }
    kernel->device->backend->launch(kernel, groups, group_size, arguments, argument_count, stream);
}
