/* The cuMemcpy family: turns each call's arguments into two operands and a shape. */
#include "device.h"
#include "handlers.h"
#include "settings.h"
#include "submit.h"

static struct operand host(const void *address)
{
    return (struct operand){.type = CU_MEMORYTYPE_HOST, .address = (uintptr_t) address};
}

static struct operand device(CUdeviceptr address)
{
    return (struct operand){.type = CU_MEMORYTYPE_DEVICE, .address = address};
}

static struct operand unified(CUdeviceptr address)
{
    return (struct operand){.type = CU_MEMORYTYPE_UNIFIED, .address = address};
}

static CUresult copy_range(struct operand to, struct operand from, size_t size,
                           struct manner manner)
{
    return submit_copy(to, from, (struct shape){size, 1, 1}, manner);
}

CUresult copy_unified(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_range(unified(to), unified(from), size, PLAIN);
}

CUresult copy_unified_async(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_range(unified(to), unified(from), size, ASYNC(stream));
}

CUresult copy_to_device(CUdeviceptr to, const void *from, size_t size)
{
    return copy_range(device(to), host(from), size, PLAIN);
}

CUresult copy_to_device_async(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy_range(device(to), host(from), size, ASYNC(stream));
}

CUresult copy_to_host(void *to, CUdeviceptr from, size_t size)
{
    return copy_range(host(to), device(from), size, PLAIN);
}

CUresult copy_to_host_async(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_range(host(to), device(from), size, ASYNC(stream));
}

CUresult copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_range(device(to), device(from), size, PLAIN);
}

CUresult copy_on_device_async(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_range(device(to), device(from), size, ASYNC(stream));
}

static CUresult check_peers(CUcontext to, CUcontext from)
{
    CUresult result = context_check(context_find(to));

    return result == CUDA_SUCCESS ? context_check(context_find(from)) : result;
}

CUresult copy_to_peer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                      CUcontext from_context, size_t size)
{
    CUresult result = check_peers(to_context, from_context);

    /* This copy is ordered against both contexts. Waiting for them is the simple way to be so. */
    if (result == CUDA_SUCCESS)
        result = context_drain(context_find(to_context));
    if (result == CUDA_SUCCESS)
        result = context_drain(context_find(from_context));
    if (result == CUDA_SUCCESS)
        result = copy_on_device(to, from, size);
    return result == CUDA_SUCCESS ? stream_synchronize(NULL) : result;
}

CUresult copy_to_peer_async(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                            CUcontext from_context, size_t size, CUstream stream)
{
    CUresult result = check_peers(to_context, from_context);

    return result == CUDA_SUCCESS ? copy_on_device_async(to, from, size, stream) : result;
}

static bool fits(size_t start, size_t length, size_t limit)
{
    return start <= limit && length <= limit - start;
}

/* Returns false if the side is malformed. A pitch matters only where it is stepped over. */
static bool locate(struct operand *operand, const struct copy_3d_side *side, struct shape shape)
{
    bool steps_slices = shape.depth > 1 || side->z > 0;
    bool steps_rows = steps_slices || shape.height > 1 || side->y > 0;

    if (side->type == CU_MEMORYTYPE_HOST)
        *operand = host(side->host);
    else if (side->type == CU_MEMORYTYPE_DEVICE)
        *operand = device(side->device);
    else if (side->type == CU_MEMORYTYPE_UNIFIED)
        *operand = unified(side->device);
    else
        return false;

    if (side->level != 0 || side->reserved || side->pitch > DEVICE_MAX_PITCH ||
        (steps_rows && !fits(side->x, shape.width, side->pitch)) ||
        (steps_slices && !fits(side->y, shape.height, side->rows_per_slice)))
        return false;
    operand->row_pitch = side->pitch;
    operand->slice_pitch = side->pitch * side->rows_per_slice;
    operand->address += side->z * operand->slice_pitch + side->y * side->pitch + side->x;
    return true;
}

static bool is_on_device(struct operand operand)
{
    return is_device_address(operand.address) ||
           (operand.type != CU_MEMORYTYPE_HOST &&
            region_is_on_device(region_find(operand.address)));
}

static bool is_odd_pitch_on_device(struct operand to, struct operand from)
{
    return is_on_device(to) && is_on_device(from) &&
           (to.row_pitch % DEVICE_ALIGNMENT != 0 || from.row_pitch % DEVICE_ALIGNMENT != 0);
}

static CUresult copy_box(const CUDA_MEMCPY3D *copy, bool any_pitch, struct manner manner)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;

    struct shape shape = {copy->width, copy->height, copy->depth};
    struct operand to, from;
    if (!locate(&to, &copy->to, shape) || !locate(&from, &copy->from, shape) ||
        (!any_pitch && is_odd_pitch_on_device(to, from)))
        return CUDA_ERROR_INVALID_VALUE;
    return submit_copy(to, from, shape, manner);
}

static struct copy_3d_side as_3d(const struct copy_2d_side *side)
{
    return (struct copy_3d_side){
        .x = side->x,
        .y = side->y,
        .type = side->type,
        .host = side->host,
        .device = side->device,
        .pitch = side->pitch,
    };
}

static CUresult copy_rectangle(const CUDA_MEMCPY2D *copy, bool any_pitch, struct manner manner)
{
    if (!copy)
        return CUDA_ERROR_INVALID_VALUE;

    CUDA_MEMCPY3D box = {as_3d(&copy->from), as_3d(&copy->to), copy->width, copy->height, 1};
    return copy_box(&box, any_pitch, manner);
}

CUresult copy_2d(const CUDA_MEMCPY2D *copy)
{
    return copy_rectangle(copy, settings.accept_odd_pitch, PLAIN);
}

CUresult copy_2d_unaligned(const CUDA_MEMCPY2D *copy)
{
    return copy_rectangle(copy, true, PLAIN);
}

CUresult copy_2d_async(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_rectangle(copy, settings.accept_odd_pitch, ASYNC(stream));
}

CUresult copy_3d(const CUDA_MEMCPY3D *copy)
{
    return copy_box(copy, true, PLAIN);
}

CUresult copy_3d_async(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return copy_box(copy, true, ASYNC(stream));
}
