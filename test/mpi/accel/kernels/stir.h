/* A computation that takes as long as it is told to, for the kernel and for checking it. */
#ifndef TEST_KERNELS_STIR_H
#define TEST_KERNELS_STIR_H

#ifndef __OPENCL_VERSION__
#include "apps/common/kernel_dialect.h"
#endif

FUNCTION uint32_t stirred(uint32_t word, uint32_t rounds)
{
    for (uint32_t round = 0; round < rounds; round++)
        word = (word ^ (word >> 15)) * 0x2c9277b5U + round;
    return word;
}

#endif
