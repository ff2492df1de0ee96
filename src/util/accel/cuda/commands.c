/* The CUDA back end: copies, kernels, and our own device memory. */

#include "util/accel/cuda/device.h"

#include <sched.h>
#include <sys/param.h>

#define THREADS_PER_BLOCK 256

CUresult cuda_drain(CUstream stream)
{
    const CUresult result = cu.StreamSynchronize(stream);

    while (result != CUDA_SUCCESS && cu.StreamQuery(stream) == CUDA_ERROR_NOT_READY)
        sched_yield();
    return result;
}

/* Memory */

/* cuMemFree waits for every kernel of the context, so lists come from the pool if there is one. */
static accel_status_t upload(cuda_device_t *device, const void *contents, accel_place_t *place)
{
    CUstream stream = device->helpers[0];
    CUdeviceptr address;
    accel_status_t status = ACCEL_OK;

    if (cuda_api.MemAllocAsync && cu.MemAllocAsync(&address, place->size, stream) == CUDA_SUCCESS)
        place->context = NULL;
    else if (device->base.parks > 0)
        status = accel_fail(ACCEL_ERR_UNSUPPORTED, "a stream waits for an enqueued operation");
    else
        status = CUDA_CALL(MemAlloc, &address, place->size);
    if (status != ACCEL_OK)
        return status;

    place->allocation = address;
    status = CUDA_CALL(MemcpyHtoDAsync, address, contents, place->size, stream);
    CUresult waited = cuda_drain(stream);
    if (status == ACCEL_OK)
        status = cuda_status("cuStreamSynchronize", waited);
    if (status != ACCEL_OK)
        cuda_deallocate(&device->base, place);
    return status;
}

accel_status_t cuda_allocate(accel_device_t *base, size_t size, const void *contents,
                             accel_place_t *place)
{
    accel_place_t made = {.backend = base->backend, .context = base->context, .size = size};
    accel_status_t status = cuda_enter(cuda_device(base));
    CUdeviceptr address = 0;

    if (status != ACCEL_OK)
        return status;
    if (contents) {
        status = upload(cuda_device(base), contents, &made);
    } else {
        status = CUDA_CALL(MemAlloc, &address, size);
        made.allocation = address;
    }
    cuda_leave();
    if (status == ACCEL_OK)
        *place = made;
    return status;
}

void cuda_deallocate(accel_device_t *base, const accel_place_t *place)
{
    cuda_device_t *device = cuda_device(base);

    if (cuda_enter_if_alive(device)) {
        if (place->context)
            cu.MemFree(place->allocation);
        else
            cu.MemFreeAsync(place->allocation, device->helpers[0]);
        cuda_leave();
    } else if (!place->context) {
        /* Pool memory outlives the context. Any that is current will do. */
        cu.MemFree(place->allocation);
    }
}

accel_status_t cuda_give_address(accel_place_t *place)
{
    const unsigned on = 1;

    /* No plain copy ever goes there, and this spares it the wait for one. */
    cu.PointerSetAttribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, place->allocation);
    return cuda_locate((const void *) place->allocation, place);
}

/* Copies */

static CUdeviceptr address_of(accel_end_t end)
{
    return (end.place ? end.place->allocation : 0) + end.offset;
}

static cuda_rect_end_t rect_end(accel_end_t end)
{
    if (!end.place)
        return (cuda_rect_end_t){
            .memory_type = CU_MEMORYTYPE_HOST, .host = (void *) end.offset, .pitch = end.pitch};
    return (cuda_rect_end_t){
        .memory_type = CU_MEMORYTYPE_DEVICE, .device = address_of(end), .pitch = end.pitch};
}

accel_status_t cuda_copy(accel_device_t *base, unsigned queue, accel_end_t to, accel_end_t from,
                         size_t width, size_t rows)
{
    CUstream stream = cuda_device(base)->helpers[queue];

    if (rows > 1) {
        const cuda_rect_copy_t copy = {rect_end(from), rect_end(to), width, rows};

        return CUDA_CALL(Memcpy2DAsync, &copy, stream);
    }
    if (!to.place && !from.place->is_shared)
        return CUDA_CALL(MemcpyDtoHAsync, (void *) to.offset, address_of(from), width, stream);
    if (!from.place && !to.place->is_shared)
        return CUDA_CALL(MemcpyHtoDAsync, address_of(to), (void *) from.offset, width, stream);
    return CUDA_CALL(MemcpyAsync, address_of(to), address_of(from), width, stream);
}

/* Kernels */

accel_status_t cuda_load_kernels(accel_device_t *base, accel_program_t program)
{
    cuda_device_t *device = cuda_device(base);
    const char *ptx = accel_programs[program].ptx;
    CUmodule module = NULL;

    if (ptx[0] == '\0')
        return accel_fail(ACCEL_ERR_UNSUPPORTED, "the library was built without clang");

    accel_status_t status = cuda_enter(device);
    if (status != ACCEL_OK)
        return status;
    status = CUDA_CALL(ModuleLoadData, &module, ptx);
    if (status == ACCEL_OK)
        device->modules[program] = module;
    for (accel_kernel_t i = 0; i < ACCEL_KERNEL_COUNT && status == ACCEL_OK; i++) {
        if (accel_kernels[i].program == program)
            status =
                CUDA_CALL(ModuleGetFunction, &device->kernels[i], module, accel_kernels[i].name);
    }
    cuda_leave();
    return status;
}

accel_status_t cuda_launch(accel_device_t *base, unsigned queue, const accel_launch_t *launch)
{
    cuda_device_t *device = cuda_device(base);
    CUdeviceptr addresses[ACCEL_MOST_MEMORIES];
    void *arguments[ACCEL_MOST_MEMORIES + 1];

    for (unsigned i = 0; i < launch->memory_count; i++) {
        addresses[i] = launch->memories[i] ? launch->memories[i]->allocation : 0;
        arguments[i] = &addresses[i];
    }
    arguments[launch->memory_count] = (void *) launch->job;
    return CUDA_CALL(LaunchKernel, device->kernels[launch->kernel],
                     howmany(launch->work_items, THREADS_PER_BLOCK), 1, 1, THREADS_PER_BLOCK, 1, 1,
                     0, device->helpers[queue], arguments, NULL);
}
