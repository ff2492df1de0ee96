/* The part of OpenCL that we use, so that no SDK is needed to build. Version 1.2 has all
 * that is not optional. test/unit/opencl_abi.c holds it against CL/cl.h. */

#ifndef UTIL_ACCEL_OPENCL_API_H
#define UTIL_ACCEL_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* X(name, value) */
#define OPENCL_CONSTANTS(X)                                                                        \
    X(CL_SUCCESS, 0)                                                                               \
    X(CL_OUT_OF_RESOURCES, -5)                                                                     \
    X(CL_OUT_OF_HOST_MEMORY, -6)                                                                   \
    X(CL_INVALID_VALUE, -30)                                                                       \
    X(CL_COMPLETE, 0)                                                                              \
    X(CL_FALSE, 0)                                                                                 \
    X(CL_TRUE, 1)                                                                                  \
    X(CL_CONTEXT_DEVICES, 0x1081)                                                                  \
    X(CL_DEVICE_AVAILABLE, 0x1027)                                                                 \
    X(CL_DEVICE_ERROR_CORRECTION_SUPPORT, 0x1024)                                                  \
    X(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 0x101E)                                                     \
    X(CL_DEVICE_GLOBAL_MEM_SIZE, 0x101F)                                                           \
    X(CL_DEVICE_LOCAL_MEM_SIZE, 0x1023)                                                            \
    X(CL_DEVICE_MAX_CLOCK_FREQUENCY, 0x100C)                                                       \
    X(CL_DEVICE_MAX_COMPUTE_UNITS, 0x1002)                                                         \
    X(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, 0x1020)                                                  \
    X(CL_DEVICE_MAX_MEM_ALLOC_SIZE, 0x1010)                                                        \
    X(CL_DEVICE_MAX_WORK_GROUP_SIZE, 0x1004)                                                       \
    X(CL_DEVICE_NAME, 0x102B)                                                                      \
    X(CL_DEVICE_PCI_BUS_INFO_KHR, 0x410F)                                                          \
    X(CL_DEVICE_UUID_KHR, 0x106A)                                                                  \
    X(CL_DEVICE_VENDOR, 0x102C)                                                                    \
    X(CL_DRIVER_VERSION, 0x102D)                                                                   \
    X(CL_PLATFORM_NAME, 0x0902)                                                                    \
    X(CL_DEVICE_EXTENSIONS, 0x1030)                                                                \
    X(CL_DEVICE_DOUBLE_FP_CONFIG, 0x1032)                                                          \
    X(CL_DEVICE_HOST_UNIFIED_MEMORY, 0x1035)                                                       \
    X(CL_DEVICE_PLATFORM, 0x1031)                                                                  \
    X(CL_DEVICE_SVM_CAPABILITIES, 0x1053)                                                          \
    X(CL_DEVICE_TYPE, 0x1000)                                                                      \
    X(CL_DEVICE_TYPE_CPU, 1 << 1)                                                                  \
    X(CL_DEVICE_TYPE_GPU, 1 << 2)                                                                  \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)                                                   \
    X(CL_KERNEL_WORK_GROUP_SIZE, 0x11B0)                                                           \
    X(CL_MAP_READ, 1 << 0)                                                                         \
    X(CL_MAP_WRITE, 1 << 1)                                                                        \
    X(CL_MAP_WRITE_INVALIDATE_REGION, 1 << 2)                                                      \
    X(CL_MEM_ALLOC_BASE_PTR_INTEL, 0x419B)                                                         \
    X(CL_MEM_ALLOC_DEVICE_INTEL, 0x419D)                                                           \
    X(CL_MEM_ALLOC_HOST_PTR, 1 << 4)                                                               \
    X(CL_MEM_ALLOC_SIZE_INTEL, 0x419C)                                                             \
    X(CL_MEM_ALLOC_TYPE_INTEL, 0x419A)                                                             \
    X(CL_MEM_ASSOCIATED_MEMOBJECT, 0x1107)                                                         \
    X(CL_MEM_CONTEXT, 0x1106)                                                                      \
    X(CL_MEM_COPY_HOST_PTR, 1 << 5)                                                                \
    X(CL_MEM_FLAGS, 0x1101)                                                                        \
    X(CL_MEM_HOST_NO_ACCESS, 1 << 9)                                                               \
    X(CL_MEM_HOST_PTR, 0x1103)                                                                     \
    X(CL_MEM_HOST_READ_ONLY, 1 << 8)                                                               \
    X(CL_MEM_HOST_WRITE_ONLY, 1 << 7)                                                              \
    X(CL_MEM_OBJECT_BUFFER, 0x10F0)                                                                \
    X(CL_MEM_READ_ONLY, 1 << 2)                                                                    \
    X(CL_MEM_READ_WRITE, 1 << 0)                                                                   \
    X(CL_MEM_SIZE, 0x1102)                                                                         \
    X(CL_MEM_TYPE, 0x1100)                                                                         \
    X(CL_MEM_TYPE_DEVICE_INTEL, 0x4198)                                                            \
    X(CL_MEM_TYPE_HOST_INTEL, 0x4197)                                                              \
    X(CL_MEM_TYPE_SHARED_INTEL, 0x4199)                                                            \
    X(CL_MEM_WRITE_ONLY, 1 << 1)                                                                   \
    X(CL_QUEUE_CONTEXT, 0x1090)                                                                    \
    X(CL_QUEUE_DEVICE, 0x1091)

/* With CL/cl.h included first, its own types and constants are used. */
#ifndef CL_VERSION_1_2
typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_bitfield;
/* NOLINTBEGIN(bugprone-reserved-identifier): the names are OpenCL's */
typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_context *cl_context;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_event *cl_event;
typedef struct _cl_kernel *cl_kernel;
typedef struct _cl_mem *cl_mem;
typedef struct _cl_platform_id *cl_platform_id;
typedef struct _cl_program *cl_program;
/* NOLINTEND(bugprone-reserved-identifier) */

#define OPENCL_DEFINE_CONSTANT(name, value) name = (value),
enum {
    OPENCL_CONSTANTS(OPENCL_DEFINE_CONSTANT)
};
#endif

/* How drivers older than cl_khr_pci_bus_info give a PCI address. Only the vendors declare these. */
enum {
    OPENCL_NV_PCI_BUS = 0x4008,
    OPENCL_NV_PCI_SLOT = 0x4009, /* with the function in its lowest three bits */
    OPENCL_NV_PCI_DOMAIN = 0x400A,
    OPENCL_AMD_TOPOLOGY = 0x4037,
};

typedef struct {
    uint32_t type;
    uint8_t unused[17], bus, slot, function;
} opencl_amd_topology_t;

/* The parameters that end every query, and every command. */
#define OPENCL_QUERY cl_uint, size_t, void *, size_t *
#define OPENCL_EVENTS cl_uint, const cl_event *, cl_event *

/* Two origins, a region and four pitches. */
#define OPENCL_RECT const size_t *, const size_t *, const size_t *, size_t, size_t, size_t, size_t

/* X(result, name without "cl", parameters) */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(cl_int, BuildProgram, cl_program, cl_uint, const cl_device_id *, const char *,               \
      void (*)(cl_program, void *), void *)                                                        \
    X(cl_mem, CreateBuffer, cl_context, cl_bitfield, size_t, void *, cl_int *)                     \
    X(cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, cl_bitfield, cl_int *)       \
    X(cl_kernel, CreateKernel, cl_program, const char *, cl_int *)                                 \
    X(cl_program, CreateProgramWithSource, cl_context, cl_uint, const char **, const size_t *,     \
      cl_int *)                                                                                    \
    X(cl_event, CreateUserEvent, cl_context, cl_int *)                                             \
    X(cl_int, EnqueueBarrierWithWaitList, cl_command_queue, OPENCL_EVENTS)                         \
    X(cl_int, EnqueueCopyBuffer, cl_command_queue, cl_mem, cl_mem, size_t, size_t, size_t,         \
      OPENCL_EVENTS)                                                                               \
    X(void *, EnqueueMapBuffer, cl_command_queue, cl_mem, cl_uint, cl_bitfield, size_t, size_t,    \
      OPENCL_EVENTS, cl_int *)                                                                     \
    X(cl_int, EnqueueMarkerWithWaitList, cl_command_queue, OPENCL_EVENTS)                          \
    X(cl_int, EnqueueNDRangeKernel, cl_command_queue, cl_kernel, cl_uint, const size_t *,          \
      const size_t *, const size_t *, OPENCL_EVENTS)                                               \
    X(cl_int, EnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *,        \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueReadBufferRect, cl_command_queue, cl_mem, cl_uint, OPENCL_RECT, void *,       \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, OPENCL_EVENTS)              \
    X(cl_int, EnqueueWriteBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *, \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueWriteBufferRect, cl_command_queue, cl_mem, cl_uint, OPENCL_RECT,              \
      const void *, OPENCL_EVENTS)                                                                 \
    X(cl_int, Finish, cl_command_queue)                                                            \
    X(cl_int, Flush, cl_command_queue)                                                             \
    X(cl_int, GetCommandQueueInfo, cl_command_queue, OPENCL_QUERY)                                 \
    X(cl_int, GetContextInfo, cl_context, OPENCL_QUERY)                                            \
    X(cl_int, GetDeviceIDs, cl_platform_id, cl_bitfield, cl_uint, cl_device_id *, cl_uint *)       \
    X(cl_int, GetDeviceInfo, cl_device_id, OPENCL_QUERY)                                           \
    X(cl_int, GetEventInfo, cl_event, OPENCL_QUERY)                                                \
    X(void *, GetExtensionFunctionAddressForPlatform, cl_platform_id, const char *)                \
    X(cl_int, GetKernelWorkGroupInfo, cl_kernel, cl_device_id, OPENCL_QUERY)                       \
    X(cl_int, GetMemObjectInfo, cl_mem, OPENCL_QUERY)                                              \
    X(cl_int, GetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)                                \
    X(cl_int, GetPlatformInfo, cl_platform_id, OPENCL_QUERY)                                       \
    X(cl_int, ReleaseCommandQueue, cl_command_queue)                                               \
    X(cl_int, ReleaseContext, cl_context)                                                          \
    X(cl_int, ReleaseEvent, cl_event)                                                              \
    X(cl_int, ReleaseKernel, cl_kernel)                                                            \
    X(cl_int, ReleaseMemObject, cl_mem)                                                            \
    X(cl_int, ReleaseProgram, cl_program)                                                          \
    X(cl_int, RetainContext, cl_context)                                                           \
    X(cl_int, RetainMemObject, cl_mem)                                                             \
    X(cl_int, SetKernelArg, cl_kernel, cl_uint, size_t, const void *)                              \
    X(cl_int, SetMemObjectDestructorCallback, cl_mem, void (*)(cl_mem, void *), void *)            \
    X(cl_int, SetUserEventStatus, cl_event, cl_int)                                                \
    X(cl_int, WaitForEvents, cl_uint, const cl_event *)

/* NULL in a loader for OpenCL 1.2. */
#define OPENCL_OPTIONAL_FUNCTIONS(X)                                                               \
    X(cl_int, EnqueueSVMMap, cl_command_queue, cl_uint, cl_bitfield, void *, size_t,               \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueSVMMemcpy, cl_command_queue, cl_uint, void *, const void *, size_t,           \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueSVMUnmap, cl_command_queue, void *, OPENCL_EVENTS)                            \
    X(cl_int, SetKernelArgSVMPointer, cl_kernel, cl_uint, const void *)

/* cl_intel_unified_shared_memory, which each platform provides itself. */
#define OPENCL_USM_FUNCTIONS(X)                                                                    \
    X(cl_int, EnqueueMemcpyINTEL, cl_command_queue, cl_uint, void *, const void *, size_t,         \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, GetMemAllocInfoINTEL, cl_context, const void *, OPENCL_QUERY)                        \
    X(cl_int, SetKernelArgMemPointerINTEL, cl_kernel, cl_uint, const void *)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): result is a type */
#define OPENCL_DECLARE_FUNCTION(result, name, ...) result (*(name))(__VA_ARGS__);
typedef struct {
    OPENCL_FUNCTIONS(OPENCL_DECLARE_FUNCTION)
    OPENCL_OPTIONAL_FUNCTIONS(OPENCL_DECLARE_FUNCTION)
} opencl_api_t;

typedef struct {
    OPENCL_USM_FUNCTIONS(OPENCL_DECLARE_FUNCTION)
} opencl_usm_api_t;

#endif
