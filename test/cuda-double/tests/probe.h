/* Loads and launches the kernels of kernels/probe.c. */
#ifndef CUDA_DOUBLE_TESTS_PROBE_H
#define CUDA_DOUBLE_TESTS_PROBE_H

#include "harness.h"

#define PTX_HEADER ".version 6.3\n.target sm_75\n.address_size 64\n"
#define TWO_POINTERS "(.param .u64 a, .param .u64 b)"

extern const char probe_ptx[];

CUmodule load(const char *ptx);
CUfunction function_of(CUmodule module, const char *name);

/* From a new module in the current context. */
CUfunction probe(const char *name);

/* Launches a kernel that takes two pointers, on one thread in each of `items` blocks. */
CUresult launch(CUfunction function, size_t items, CUdeviceptr first, CUdeviceptr second,
                CUstream stream);

/* Enqueues a copy by a kernel, in words of 4 bytes. */
void copy_by_kernel(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);

#endif
