/* Finding libOpenCL, and asking it about its objects. */

#ifndef UTIL_ACCEL_OPENCL_DRIVER_H
#define UTIL_ACCEL_OPENCL_DRIVER_H

#include "util/accel/opencl/api.h"
#include "util/counters.h"

#include <stdbool.h>

/* Valid once opencl_driver_open has succeeded. */
extern opencl_api_t opencl_api;

/* For calling its functions, and those of USM. */
#define cl (*(const opencl_api_t *) accel_count_driver_call(&opencl_api))
#define cl_usm(api) (*(const opencl_usm_api_t *) accel_count_driver_call(api))

/* For asking about devices. */
accel_status_t opencl_driver_open(void);

/* The same, for when the application shows us something of OpenCL's. */
accel_status_t opencl_driver_load(void);

/* Whether there is a loader and a platform. Thread safe. */
bool opencl_driver_is_installed(void);

/* True if the process is so far into exit() that the platform may have been torn down. */
bool opencl_driver_is_gone(void);

/* accel_place_t's flavours. */
enum {
    OPENCL_BUFFER,
    OPENCL_SVM,
    OPENCL_USM,
};

accel_status_t opencl_first_device(cl_context context, cl_device_id *device);
accel_status_t opencl_describe_queue(cl_command_queue queue, cl_context *context,
                                     cl_device_id *device);

/* These are put off while a queue is parked, and harmless once the driver is gone. */
void opencl_release_mem(cl_mem mem);
void opencl_release_context(cl_context context);
void opencl_release_program(cl_program program);

/* ACCEL_OK for CL_SUCCESS; otherwise a failure that names the call and the error. */
accel_status_t opencl_status(const char *call, cl_int result);
/* The same for a question about an object that the program gave us. Unless the driver has run out
 * of something, that is not a `kind`, and the failure is `if_invalid`. */
accel_status_t opencl_answer(const char *call, cl_int result, const void *object, const char *kind,
                             accel_status_t if_invalid);
#define OPENCL_CALL(name, ...) opencl_status("cl" #name, cl.name(__VA_ARGS__))

#endif
