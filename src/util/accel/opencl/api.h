/* The part of OpenCL 1.2 that we use, so that no SDK is needed to build.
 * test/unit/opencl_abi.c holds it against CL/cl.h. */

#ifndef UTIL_ACCEL_OPENCL_API_H
#define UTIL_ACCEL_OPENCL_API_H

#include <stddef.h>
#include <stdint.h>

/* X(name, value) */
#define OPENCL_CONSTANTS(X)                                                                        \
    X(CL_SUCCESS, 0)                                                                               \
    X(CL_COMPLETE, 0)                                                                              \
    X(CL_FALSE, 0)                                                                                 \
    X(CL_TRUE, 1)                                                                                  \
    X(CL_CONTEXT_DEVICES, 0x1081)                                                                  \
    X(CL_DEVICE_TYPE, 0x1000)                                                                      \
    X(CL_DEVICE_TYPE_CPU, 1 << 1)                                                                  \
    X(CL_EVENT_COMMAND_EXECUTION_STATUS, 0x11D3)                                                   \
    X(CL_MAP_READ, 1 << 0)                                                                         \
    X(CL_MAP_WRITE, 1 << 1)                                                                        \
    X(CL_MEM_ALLOC_HOST_PTR, 1 << 4)                                                               \
    X(CL_MEM_ASSOCIATED_MEMOBJECT, 0x1107)                                                         \
    X(CL_MEM_CONTEXT, 0x1106)                                                                      \
    X(CL_MEM_FLAGS, 0x1101)                                                                        \
    X(CL_MEM_HOST_NO_ACCESS, 1 << 9)                                                               \
    X(CL_MEM_HOST_READ_ONLY, 1 << 8)                                                               \
    X(CL_MEM_HOST_WRITE_ONLY, 1 << 7)                                                              \
    X(CL_MEM_OBJECT_BUFFER, 0x10F0)                                                                \
    X(CL_MEM_READ_WRITE, 1 << 0)                                                                   \
    X(CL_MEM_SIZE, 0x1102)                                                                         \
    X(CL_MEM_TYPE, 0x1100)                                                                         \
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
typedef struct _cl_mem *cl_mem;
typedef struct _cl_platform_id *cl_platform_id;
/* NOLINTEND(bugprone-reserved-identifier) */

#define OPENCL_DEFINE_CONSTANT(name, value) name = (value),
enum {
    OPENCL_CONSTANTS(OPENCL_DEFINE_CONSTANT)
};
#endif

/* The parameters that end every query, and every command. */
#define OPENCL_QUERY cl_uint, size_t, void *, size_t *
#define OPENCL_EVENTS cl_uint, const cl_event *, cl_event *

/* X(result, name without "cl", parameters) */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(cl_mem, CreateBuffer, cl_context, cl_bitfield, size_t, void *, cl_int *)                     \
    X(cl_command_queue, CreateCommandQueue, cl_context, cl_device_id, cl_bitfield, cl_int *)       \
    X(void *, EnqueueMapBuffer, cl_command_queue, cl_mem, cl_uint, cl_bitfield, size_t, size_t,    \
      OPENCL_EVENTS, cl_int *)                                                                     \
    X(cl_int, EnqueueMarkerWithWaitList, cl_command_queue, OPENCL_EVENTS)                          \
    X(cl_int, EnqueueReadBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, void *,        \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, EnqueueUnmapMemObject, cl_command_queue, cl_mem, void *, OPENCL_EVENTS)              \
    X(cl_int, EnqueueWriteBuffer, cl_command_queue, cl_mem, cl_uint, size_t, size_t, const void *, \
      OPENCL_EVENTS)                                                                               \
    X(cl_int, Finish, cl_command_queue)                                                            \
    X(cl_int, Flush, cl_command_queue)                                                             \
    X(cl_int, GetCommandQueueInfo, cl_command_queue, OPENCL_QUERY)                                 \
    X(cl_int, GetContextInfo, cl_context, OPENCL_QUERY)                                            \
    X(cl_int, GetDeviceInfo, cl_device_id, OPENCL_QUERY)                                           \
    X(cl_int, GetEventInfo, cl_event, OPENCL_QUERY)                                                \
    X(cl_int, GetMemObjectInfo, cl_mem, OPENCL_QUERY)                                              \
    X(cl_int, GetPlatformIDs, cl_uint, cl_platform_id *, cl_uint *)                                \
    X(cl_int, ReleaseCommandQueue, cl_command_queue)                                               \
    X(cl_int, ReleaseEvent, cl_event)                                                              \
    X(cl_int, ReleaseMemObject, cl_mem)                                                            \
    X(cl_int, RetainMemObject, cl_mem)                                                             \
    X(cl_int, SetMemObjectDestructorCallback, cl_mem, void (*)(cl_mem, void *), void *)            \
    X(cl_int, WaitForEvents, cl_uint, const cl_event *)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): result is a type */
#define OPENCL_DECLARE_FUNCTION(result, name, ...) result (*(name))(__VA_ARGS__);
typedef struct {
    OPENCL_FUNCTIONS(OPENCL_DECLARE_FUNCTION)
} opencl_api_t;

#endif
