/*
 * What lets one kernel source compile as OpenCL C, as CUDA and as host C for the CUDA double.
 * OpenCL is given this file and then the source, so a source includes it only elsewhere.
 */
#ifndef APPS_COMMON_KERNEL_DIALECT_H
#define APPS_COMMON_KERNEL_DIALECT_H

#if defined(__OPENCL_VERSION__)

typedef uchar uint8_t;
typedef uint uint32_t;
typedef ulong uint64_t;
#define KERNEL __kernel
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define RESTRICT restrict
#define UNROLL _Pragma("unroll")
#define work_item() get_global_id(0)
#define work_item_along(dimension) get_global_id(dimension)
#define work_items_along(dimension) get_global_size(dimension)
#define fetch_and_add(counter, amount) atomic_add(counter, amount)

#else

#include <stdint.h>

#define GLOBAL
#define RESTRICT __restrict__
/* Atomic, on a uint32_t in device memory. */
#define fetch_and_add(counter, amount) __atomic_fetch_add(&AT(counter), amount, __ATOMIC_RELAXED)

#if defined(__CUDA__)
#define KERNEL extern "C" __attribute__((global))
#define FUNCTION static inline __attribute__((device, always_inline))
#define work_item() work_item_along(0)
#define CUDA_REGISTER(name, dimension)                                                             \
    ((uint32_t) ((dimension) == 0   ? __nvvm_read_ptx_sreg_##name##_x()                            \
                 : (dimension) == 1 ? __nvvm_read_ptx_sreg_##name##_y()                            \
                                    : __nvvm_read_ptx_sreg_##name##_z()))
#define work_item_along(dimension)                                                                 \
    (CUDA_REGISTER(ctaid, dimension) * CUDA_REGISTER(ntid, dimension) +                            \
     CUDA_REGISTER(tid, dimension))
#define work_items_along(dimension)                                                                \
    (CUDA_REGISTER(nctaid, dimension) * CUDA_REGISTER(ntid, dimension))
#define UNROLL _Pragma("unroll")
#else
/* The double defines work_item() and its kin. */
#define UNROLL _Pragma("GCC unroll 16")
#define KERNEL static
#define FUNCTION static inline
#endif

#endif

/* Every access to device memory goes through this, so that the double can check it. */
#ifndef AT
#define AT(pointer) (*(pointer))
#endif

#endif
