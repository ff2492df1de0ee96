/* What the files of the CUDA back end share. */

#ifndef UTIL_ACCEL_CUDA_DEVICE_H
#define UTIL_ACCEL_CUDA_DEVICE_H

#include "util/accel/cuda/pointer.h"

typedef struct {
    accel_device_t base;
    bool retains_primary;
    CUdevice primary_device;

    /* An allocation that lives exactly as long as the context. A reset keeps the
     * context's handle and a destroyed one must not be queried, but this can be. */
    CUdeviceptr canary;
    unsigned long long canary_id;

    CUstream *helpers;
    accel_batch_kind_t batch_kind;
    SLIST_HEAD(, event) spare_events;
    STAILQ_HEAD(, settling) settling; /* oldest first */

    CUmodule modules[ACCEL_PROGRAM_COUNT];
    CUfunction kernels[ACCEL_KERNEL_COUNT];
} cuda_device_t;

static inline cuda_device_t *cuda_device(accel_device_t *device)
{
    return (cuda_device_t *) device;
}

/* Makes the context current, until cuda_leave. */
accel_status_t cuda_enter(cuda_device_t *device);
/* For cleaning up, which has nothing to do if the context is gone. */
bool cuda_enter_if_alive(cuda_device_t *device);
void cuda_leave(void);

/* Waits for a helper stream, in its context. Memory is reused after this, so if one way to wait
 * fails, it tries the other. Returns the first one's result. */
CUresult cuda_drain(CUstream stream);

void cuda_find_pci(CUdevice handle, accel_device_t *device);

/* See backend.h. */
accel_status_t cuda_survey(accel_listings_t *found);
bool cuda_are_peers(const accel_listing_t *device, const accel_listing_t *peer);
accel_status_t cuda_allocate(accel_device_t *base, size_t size, const void *contents,
                             accel_place_t *place);
void cuda_deallocate(accel_device_t *base, const accel_place_t *place);
accel_status_t cuda_give_address(accel_place_t *place);
accel_status_t cuda_load_kernels(accel_device_t *base, accel_program_t program);
accel_status_t cuda_copy(accel_device_t *base, unsigned queue, accel_end_t to, accel_end_t from,
                         size_t width, size_t rows);
accel_status_t cuda_launch(accel_device_t *base, unsigned queue, const accel_launch_t *launch);
extern const accel_ipc_backend_t cuda_ipc;
extern const accel_ordering_backend_t cuda_ordering;

#endif
