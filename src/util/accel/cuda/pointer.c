#include "util/accel/cuda/pointer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The kernel reports a bad address, where reading it ourselves would crash. */
static bool host_can_read(const void *address)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    bool is_readable = write(ends[1], address, 1) == 1 || errno != EFAULT;
    close(ends[0]);
    close(ends[1]);
    return is_readable;
}

/* Host messages must go on working after the driver has failed or shut down. */
static accel_status_t locate_without_driver(const void *address, CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_NO_DEVICE:
        return ACCEL_OK;
    default:
        if (!address || host_can_read(address))
            return ACCEL_OK;
        return cuda_status("cuPointerGetAttributes", result);
    }
}

static accel_status_t describe(const void *address, unsigned type, accel_place_t *place)
{
    static CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_CONTEXT,          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,       CU_POINTER_ATTRIBUTE_SYNC_MEMOPS,
    };
    CUcontext context = NULL;
    int ordinal = 0;
    CUdeviceptr base = 0;
    size_t size = 0;
    /* The width of a boolean attribute is not specified. */
    unsigned long long is_managed = 0, has_sync_memops = 0;
    void *values[] = {&context, &ordinal, &base, &size, &is_managed, &has_sync_memops};

    accel_status_t status = CUDA_CALL(PointerGetAttributes, sizeof(values) / sizeof(*values),
                                      attributes, values, (CUdeviceptr) address);
    if (status != ACCEL_OK)
        return status;

    /* A program may pin any part of a host buffer, so those bounds say nothing. */
    if (type == CU_MEMORYTYPE_HOST) {
        base = (CUdeviceptr) address;
        size = PTRDIFF_MAX;
    }
    *place = (accel_place_t){
        .backend = &accel_cuda_backend,
        .api = ACCEL_API_CUDA,
        .context = context,
        .unit = context ? 0 : (uintptr_t) ordinal,
        .allocation = base,
        .allocation_size = size,
        .offset = (uintptr_t) address - base,
        .lane = -1,
        .is_shared = is_managed || type == CU_MEMORYTYPE_HOST,
        .is_unsettled = !has_sync_memops && type == CU_MEMORYTYPE_DEVICE,
    };
    return ACCEL_OK;
}

/* Asks for as little as possible first, since every host message comes through here. */
static accel_status_t locate(const void *address, bool wants_shared, accel_place_t *place)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;

    if (!cuda_driver_if_loaded())
        return ACCEL_OK;

    CUresult result = cu.PointerGetAttributes(1, &attribute, &value, (CUdeviceptr) address);
    if (result != CUDA_SUCCESS)
        return locate_without_driver(address, result);
    if (type != CU_MEMORYTYPE_DEVICE && !(wants_shared && type == CU_MEMORYTYPE_HOST))
        return ACCEL_OK;

    accel_status_t status = describe(address, type, place);
    if (status == ACCEL_OK && place->is_shared != wants_shared)
        place->backend = NULL;
    return status;
}

accel_status_t cuda_locate(const void *address, accel_place_t *place)
{
    return locate(address, false, place);
}

accel_status_t cuda_locate_shared(const void *address, accel_place_t *place)
{
    return locate(address, true, place);
}

CUresult cuda_buffer_id(CUdeviceptr address, unsigned long long *id)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_BUFFER_ID;
    void *value = id;

    *id = 0;
    return cu.PointerGetAttributes(1, &attribute, &value, address);
}

bool cuda_allocation_is_gone(CUdeviceptr address, unsigned long long id)
{
    unsigned long long present;

    switch (cuda_buffer_id(address, &present)) {
    case CUDA_SUCCESS:
        return present != id;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return true;
    default:
        return false;
    }
}
