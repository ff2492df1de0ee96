#include "util/accel/opencl/driver.h"

#include "util/accel/order/parking.h"
#include "util/accel/symbols.h"

#include <stdlib.h>

#define OPENCL_SYMBOL(result, name, ...) {"cl" #name, offsetof(opencl_api_t, name), false},
#define OPENCL_OPTIONAL_SYMBOL(result, name, ...) {"cl" #name, offsetof(opencl_api_t, name), true},

opencl_api_t opencl_api;

static bool is_gone;

static accel_status_t load(opencl_api_t *api)
{
    static const accel_symbol_t symbols[] = {OPENCL_FUNCTIONS(OPENCL_SYMBOL)
                                                 OPENCL_OPTIONAL_FUNCTIONS(OPENCL_OPTIONAL_SYMBOL)};

    return accel_load_symbols("libOpenCL.so.1", 0, symbols, sizeof(symbols) / sizeof(*symbols),
                              api);
}

static void note_exit(void)
{
    is_gone = true;
}

accel_status_t opencl_driver_open(void)
{
    static bool is_open;
    const accel_status_t status = is_open ? ACCEL_OK : load(&opencl_api);

    is_open = status == ACCEL_OK;
    return status;
}

accel_status_t opencl_driver_load(void)
{
    static bool is_loaded;

    if (is_loaded)
        return ACCEL_OK;

    accel_status_t status = opencl_driver_open();
    is_loaded = status == ACCEL_OK;
    /* Handlers run in reverse, and the platform has registered its own by now. So
     * ours runs before them, and before any that calls MPI_Finalize after them. */
    if (is_loaded)
        atexit(note_exit);
    return status;
}

bool opencl_driver_is_installed(void)
{
    opencl_api_t api;
    cl_uint platforms = 0;

    return load(&api) == ACCEL_OK && api.GetPlatformIDs(0, NULL, &platforms) == CL_SUCCESS &&
           platforms > 0;
}

bool opencl_driver_is_gone(void)
{
    return is_gone;
}

accel_status_t opencl_first_device(cl_context context, cl_device_id *device)
{
    size_t size = 0;
    const cl_int result =
        context ? cl.GetContextInfo(context, CL_CONTEXT_DEVICES, 0, NULL, &size) : CL_INVALID_VALUE;

    if (result != CL_SUCCESS)
        return opencl_answer("clGetContextInfo", result, context, "an OpenCL context",
                             ACCEL_ERR_ARGUMENT);

    cl_device_id *devices = accel_zalloc(size);
    accel_status_t status =
        OPENCL_CALL(GetContextInfo, context, CL_CONTEXT_DEVICES, size, devices, NULL);
    *device = devices[0];
    free(devices);
    return status;
}

accel_status_t opencl_describe_queue(cl_command_queue queue, cl_context *context,
                                     cl_device_id *device)
{
    cl_int result =
        queue ? cl.GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), context, NULL)
              : CL_INVALID_VALUE;

    if (result == CL_SUCCESS)
        result = cl.GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), device, NULL);
    return opencl_answer("clGetCommandQueueInfo", result, queue, "a command queue",
                         ACCEL_ERR_ARGUMENT);
}

#define DEFINE_RELEASE(noun, function)                                                             \
    static void release_##noun(void *object, void *unused)                                         \
    {                                                                                              \
        (void) unused;                                                                             \
        if (!opencl_driver_is_gone())                                                              \
            cl.function(object);                                                                   \
    }                                                                                              \
    void opencl_release_##noun(cl_##noun noun)                                                     \
    {                                                                                              \
        accel_when_unparked(release_##noun, noun, NULL);                                           \
    }

DEFINE_RELEASE(mem, ReleaseMemObject)
DEFINE_RELEASE(context, ReleaseContext)
DEFINE_RELEASE(program, ReleaseProgram)

accel_status_t opencl_status(const char *call, cl_int result)
{
    if (result == CL_SUCCESS)
        return ACCEL_OK;
    return accel_fail(ACCEL_ERR_TRANSFER, "%s returned OpenCL error %d", call, result);
}

accel_status_t opencl_answer(const char *call, cl_int result, const void *object, const char *kind,
                             accel_status_t if_invalid)
{
    if (result == CL_SUCCESS || result == CL_OUT_OF_RESOURCES || result == CL_OUT_OF_HOST_MEMORY)
        return opencl_status(call, result);
    return accel_fail(if_invalid, "%p is not %s", object, kind);
}
