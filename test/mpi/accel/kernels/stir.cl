#ifndef __OPENCL_VERSION__
#include "test/mpi/accel/kernels/stir.h"
#endif

KERNEL void stir(GLOBAL uint32_t *to, GLOBAL const uint32_t *from, uint32_t first, uint32_t count,
                 uint32_t stride, uint32_t rounds)
{
    uint32_t i = work_item();
    if (i < count)
        AT(to + first + i * stride) = stirred(AT(from + first + i * stride), rounds);
}
