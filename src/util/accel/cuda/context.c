/* Working in a device's context, and leaving the thread's stack of contexts as it was. */

#include "util/accel/cuda/device.h"

/* A bit for each entry that has not been left, the latest lowest: whether it took a push. */
static _Thread_local unsigned pushes;

accel_status_t cuda_enter(cuda_device_t *device)
{
    bool is_current = cuda_is_current(device->base.context);
    accel_status_t status = is_current ? ACCEL_OK : CUDA_CALL(CtxPushCurrent, device->base.context);

    if (status == ACCEL_OK)
        pushes = pushes << 1 | !is_current;
    return status;
}

bool cuda_enter_if_alive(cuda_device_t *device)
{
    return accel_cuda_backend.is_surely_alive(&device->base) && cuda_enter(device) == ACCEL_OK;
}

void cuda_leave(void)
{
    CUcontext popped;

    if (pushes & 1)
        cu.CtxPopCurrent(&popped);
    pushes >>= 1;
}
