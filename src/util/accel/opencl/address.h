/* Addresses for OpenCL buffers.
 *
 * Each cl_mem that we are shown gets a range of inaccessible address space of its
 * own size, so that everything above deals in pointers alone. The range lasts
 * until OpenCL tells us that the buffer has been destroyed.
 */

#ifndef UTIL_ACCEL_OPENCL_ADDRESS_H
#define UTIL_ACCEL_OPENCL_ADDRESS_H

#include "util/accel/backend.h"
#include "util/accel/opencl/driver.h"

accel_status_t opencl_locate(const void *address, accel_place_t *place);

/* Whether any buffer of the context has an address. */
bool opencl_context_has_buffers(cl_context context);

#endif
