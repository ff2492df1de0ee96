/* Finds the host builds of kernels, in the shared objects of `kernels` beside this library. */
#ifndef CUDA_DOUBLE_HOST_BUILD_H
#define CUDA_DOUBLE_HOST_BUILD_H

#include "kernel_abi.h"
#include "ptx.h"

/* Gives up unless there is exactly one, with the entry's parameter sizes. */
const struct host_build *host_build_of(const struct ptx_entry *entry);

#endif
