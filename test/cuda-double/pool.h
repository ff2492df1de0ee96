/* Stream-ordered allocation, from each device's default pool. */
#ifndef CUDA_DOUBLE_POOL_H
#define CUDA_DOUBLE_POOL_H

#include "api/types.h"

CUmemoryPool pool_of(CUdevice device);

#endif
