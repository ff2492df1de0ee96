/* The packing kernels, as strings for the drivers. */

#ifndef UTIL_ACCEL_KERNELS_EMBEDDED_H
#define UTIL_ACCEL_KERNELS_EMBEDDED_H

/* Empty if the library was built without clang. */
extern const char accel_kernels_ptx[];
extern const char accel_kernels_opencl[];

/* By accel_direction_t. */
extern const char *const accel_kernel_names[2];

#endif
