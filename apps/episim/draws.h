/*
 * Random numbers that depend on what they decide, and not on who draws them or in which order.
 * Kernels read this file too.
 */
#ifndef EPISIM_DRAWS_H
#define EPISIM_DRAWS_H

#ifndef __OPENCL_VERSION__
#include "apps/common/kernel_dialect.h"

#include "philox_in_dialect.h"
#endif

/* The numbers are part of every result, so they never change. */
enum {
    DRAW_CONTACT = 1,
    DRAW_COURSE = 2,
    DRAW_INDEX_CASE = 3,
    DRAW_COMPLIANCE = 4,
    DRAW_POPULATION = 5
};

/* Four independent words. */
FUNCTION philox4x32_ctr_t draw(uint32_t seed, uint32_t purpose, uint32_t a, uint32_t b, uint32_t c,
                               uint32_t d)
{
    philox4x32_ctr_t counter = {{a, b, c, d}};
    philox4x32_key_t key = {{seed, purpose}};
    return philox4x32_R(10, counter, key);
}

/* From 0 to count - 1. */
FUNCTION uint32_t draw_among(uint32_t word, uint32_t count)
{
    return (uint32_t) ((uint64_t) word * count >> 32);
}

#endif
