/* Intel's unified shared memory. Only its own context can recognise a pointer, so we ask
 * those that the program has attached, and that of a queue which it names. */

#ifndef UTIL_ACCEL_OPENCL_USM_H
#define UTIL_ACCEL_OPENCL_USM_H

#include "util/accel/backend.h"
#include "util/accel/opencl/driver.h"

/* NULL if the device has no USM. */
const opencl_usm_api_t *opencl_usm_of(cl_device_id device);

/* Both leave the place alone if the address is not USM. The first ignores host USM. */
void opencl_locate_usm(const void *address, accel_place_t *place);
accel_status_t opencl_locate_usm_with(void *queue, const void *address, accel_place_t *place);

bool opencl_context_is_attached(cl_context context);

/* Whether any address can be SVM or USM. */
bool opencl_has_pointers(accel_queue_t named);

#endif
