/* Managed, pool and mapped memory for the tests. */
#ifndef CUDA_DOUBLE_TESTS_KINDS_H
#define CUDA_DOUBLE_TESTS_KINDS_H

#include "harness.h"

#define GRANULE (2 * MIB)

CUdeviceptr managed_bytes(size_t size, int value);

/* Nothing has waited for the allocation. */
CUdeviceptr from_pool(size_t size, CUstream stream);

CUmemAllocationProp properties_for(CUdevice device);
CUmemGenericAllocationHandle new_granule(CUdevice device);
CUdeviceptr reserve(size_t granules);
CUresult grant(CUdeviceptr address, size_t size, CUdevice device, CUmemAccess_flags access);

/* Maps a new granule, which only the mapping keeps alive. */
void map_granule(CUdeviceptr address, CUdevice device, CUmemAccess_flags access);

/* A reservation of one granule more than it maps, all writable by device 0. */
CUdeviceptr mapped_granules(size_t granules);

#endif
