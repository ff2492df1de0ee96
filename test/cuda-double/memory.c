/* Allocation of device memory. */
#include <sys/param.h>

#include "device.h"
#include "handlers.h"
#include "region.h"
#include "stats.h"

static size_t available_memory(void)
{
    return DEVICE_MEMORY - stats_read(context_current()->device).device_bytes;
}

CUresult memory_alloc(CUdeviceptr *address, size_t size)
{
    if (!address || size == 0)
        return CUDA_ERROR_INVALID_VALUE;

    const struct region *region = size <= available_memory() ? region_allocate_device(size) : NULL;
    if (!region)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = region->device_base;
    return CUDA_SUCCESS;
}

CUresult memory_alloc_pitched(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                              unsigned element_size)
{
    if (!pitch || width > DEVICE_MAX_PITCH - DEVICE_ALIGNMENT + 1 ||
        (element_size != 4 && element_size != 8 && element_size != 16))
        return CUDA_ERROR_INVALID_VALUE;

    size_t padded = roundup(width, DEVICE_ALIGNMENT), size;
    if (__builtin_mul_overflow(padded, height, &size))
        return CUDA_ERROR_OUT_OF_MEMORY;

    CUresult result = memory_alloc(address, size);
    if (result == CUDA_SUCCESS)
        *pitch = padded;
    return result;
}

CUresult memory_free(CUdeviceptr address)
{
    if (address == 0)
        return CUDA_SUCCESS;

    struct region *region = region_find_live(address);
    if (!region || region->kind != REGION_DEVICE || region->device_base != address)
        return CUDA_ERROR_INVALID_VALUE;

    /* The driver may synchronise here, so freeing behind a parked stream must hang here too. */
    const struct context *owner = region->context;
    region_destroy(region);
    return context_drain(owner);
}

CUresult memory_get_info(size_t *available, size_t *total)
{
    if (available)
        *available = available_memory();
    if (total)
        *total = DEVICE_MEMORY;
    return CUDA_SUCCESS;
}

CUresult memory_get_range(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    const struct region *region = region_find(address);

    if (!region)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = address - region_offset(region, address);
    if (size)
        *size = region->size;
    return CUDA_SUCCESS;
}
