#include "util/accel/allocation.h"

#include "util/accel/cuda/pointer.h"
#include "util/accel/opencl/address.h"
#include "util/accel/opencl/driver.h"
#include "util/accel/order/parking.h"

static accel_status_t create_in_cuda(size_t size, accel_allocation_t *allocation)
{
    CUcontext context = NULL;
    CUdeviceptr address;

    if (!cuda_driver_if_loaded() || cu.CtxGetCurrent(&context) != CUDA_SUCCESS || !context)
        return accel_fail(ACCEL_ERR_ARGUMENT, "the calling thread has no current CUDA context");

    accel_await_unparked();

    accel_status_t status = CUDA_CALL(MemAlloc, &address, size);
    if (status != ACCEL_OK)
        return status;
    status = cuda_status("cuPointerGetAttributes", cuda_buffer_id(address, &allocation->id));
    if (status != ACCEL_OK) {
        cu.MemFree(address);
        return status;
    }
    allocation->context = context;
    allocation->address = (void *) address;
    return ACCEL_OK;
}

static void free_in_cuda(const accel_allocation_t *allocation)
{
    const CUdeviceptr address = (CUdeviceptr) allocation->address;
    CUcontext popped;

    accel_await_unparked();
    if (cuda_allocation_is_gone(address, allocation->id) ||
        cu.CtxPushCurrent(allocation->context) != CUDA_SUCCESS)
        return;
    cu.MemFree(address);
    cu.CtxPopCurrent(&popped);
}

/* The attachment has the only reference. */
static accel_status_t create_in_opencl(size_t size, accel_allocation_t *allocation)
{
    accel_status_t status = opencl_start();
    cl_int result;

    if (status != ACCEL_OK)
        return status;
    allocation->mem = cl.CreateBuffer(allocation->context, CL_MEM_READ_WRITE, size, NULL, &result);
    if (result != CL_SUCCESS)
        return opencl_status("clCreateBuffer", result);
    status = accel_opencl_attach(allocation->mem, &allocation->address);
    opencl_release_mem(allocation->mem);
    return status;
}

accel_status_t accel_allocation_create(accel_api_t api, void *opencl_context, size_t size,
                                       accel_allocation_t *allocation)
{
    *allocation = (accel_allocation_t){.api = api, .context = opencl_context};
    if (!accel_is_enabled())
        return accel_fail(ACCEL_ERR_UNSUPPORTED,
                          "device memory was asked for, but " ACCEL_WHY_DISABLED);
    return (api == ACCEL_API_CUDA ? create_in_cuda : create_in_opencl)(size, allocation);
}

void accel_allocation_free(accel_allocation_t *allocation)
{
    if (allocation->address && allocation->api == ACCEL_API_CUDA)
        free_in_cuda(allocation);
    else if (allocation->address)
        accel_opencl_detach(allocation->address);
    allocation->address = NULL;
}
