/* The driver calls that tests make themselves, declared here so that no toolkit is needed. */
#ifndef TEST_DRIVERS_H
#define TEST_DRIVERS_H

#include "apps/common/device.h"
#include "test/cuda-double/cuda_double.h"

#include <mpi_accel.h>

enum {
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_ILLEGAL_ADDRESS = 700,
    CUDA_ERROR_UNKNOWN = 999,
};

/* Device addresses and handles are all pointers here, which is the same ABI. */
struct cuda_calls {
    int (*Init)(unsigned flags);
    int (*DeviceGetCount)(int *count);
    int (*DevicePrimaryCtxRetain)(void **context, int device);
    int (*DevicePrimaryCtxGetState)(int device, unsigned *flags, int *active);
    int (*DevicePrimaryCtxReset)(int device);
    int (*CtxCreate)(void **context, unsigned flags, int device);
    int (*CtxDestroy)(void *context);
    int (*CtxGetCurrent)(void **context);
    int (*CtxPushCurrent)(void *context);
    int (*CtxPopCurrent)(void **context);
    int (*MemAlloc)(void **address, size_t size);
    int (*MemFree)(void *address);
    int (*MemcpyHtoD)(void *to, const void *from, size_t size);
    int (*MemcpyDtoH)(void *to, void *from, size_t size);
    int (*MemcpyDtoD)(void *to, void *from, size_t size);
};

enum {
    CL_COMPLETE = 0,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_WRITE_ONLY = 1 << 1,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_HOST_WRITE_ONLY = 1 << 7,
    CL_MEM_HOST_READ_ONLY = 1 << 8,
    CL_MEM_HOST_NO_ACCESS = 1 << 9,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE = 0x1010,
    CL_RGBA = 0x10B5,
    CL_UNSIGNED_INT8 = 0x10DA,
    CL_MEM_REFERENCE_COUNT = 0x1105,
    CL_BUFFER_CREATE_TYPE_REGION = 0x1220,
};

struct opencl_calls {
    int (*GetDeviceInfo)(void *device, unsigned name, size_t size, void *value, size_t *written);
    void *(*CreateBuffer)(void *context, uint64_t flags, size_t size, void *host, int *status);
    void *(*CreateSubBuffer)(void *mem, uint64_t flags, unsigned type, const size_t region[2],
                             int *status);
    void *(*CreateImage2D)(void *context, uint64_t flags, const unsigned format[2], size_t width,
                           size_t height, size_t pitch, void *host, int *status);
    int (*GetMemObjectInfo)(void *mem, unsigned name, size_t size, void *value, size_t *written);
    int (*ReleaseMemObject)(void *mem);
    void *(*CreateUserEvent)(void *context, int *status);
    int (*SetUserEventStatus)(void *event, int status);
    int (*ReleaseEvent)(void *event);
    int (*EnqueueBarrierWithWaitList)(void *queue, unsigned count, void *const *events,
                                      void **event);
};

#define CHECK_DRIVER(call) CHECK_EQ(call, 0)

/* From a handle of dlopen(), without starting the driver. */
struct cuda_calls cuda_calls_of(void *library);

/* These start the driver, which must exist. */
struct cuda_calls cuda_calls(void);
struct opencl_calls opencl_calls(void);

/* The double's controls. Without the double, the run is skipped and the result is NULL. */
const struct cuda_double *test_needs_double(void);

/* A stream or queue that runs nothing until it is released, as if behind a long kernel. */
typedef struct {
    device_kind_t kind;
    void *gate;
} stream_hold_t;

bool test_needs_holds(device_kind_t kind);
stream_hold_t stream_hold(device_kind_t kind, device_stream_t *stream);
void stream_release(stream_hold_t hold);

/* A duplicate of `base` with one more attribute. */
MPI_Datatype type_with_attribute(MPI_Datatype base, int key, void *value);

#endif
