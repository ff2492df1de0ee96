/*
 * What a programmer would write in place of a datatype: kernels for one layout each, with its
 * dimensions compiled in. Doubles move as integers, since an OpenCL device need not have doubles.
 */
#ifndef __OPENCL_VERSION__
#include "apps/common/kernel_dialect.h"
#include "benchmarks/layout_geometry.h"
#endif

#define PARAMETERS                                                                                 \
    GLOBAL uint64_t *__restrict array, GLOBAL uint64_t *__restrict packed,                         \
        GLOBAL const uint32_t *__restrict places, uint32_t count
#define ARGUMENTS array, packed, places, count

/* `packs`, `length` and `stride` are constants in each kernel. A stride of 0 means `places`. */

FUNCTION uint32_t place_of(uint32_t block, uint32_t stride, GLOBAL const uint32_t *places)
{
    return stride ? block * stride : AT(places + block);
}

FUNCTION void move(int packs, GLOBAL uint64_t *in_array, GLOBAL uint64_t *in_packed)
{
    if (packs)
        AT(in_packed) = AT(in_array);
    else
        AT(in_array) = AT(in_packed);
}

/* One double for each work item, so that accesses coalesce. */
FUNCTION void move_on_gpu(int packs, uint32_t length, uint32_t stride, PARAMETERS)
{
    uint32_t i = work_item();
    if (i < count)
        move(packs, array + place_of(i / length, stride, places) + i % length, packed + i);
}

/* A run of whole blocks for each work item, in loops that the compiler can vectorize. */
FUNCTION void move_on_cpu(int packs, uint32_t length, uint32_t stride, PARAMETERS)
{
    uint32_t first = work_item() * CPU_GRAIN;
    uint32_t end = first + CPU_GRAIN < count ? first + CPU_GRAIN : count;

    for (uint32_t block = first / length; block < end / length; block++) {
        GLOBAL uint64_t *in_array = array + place_of(block, stride, places);
        GLOBAL uint64_t *in_packed = packed + block * length;
        for (uint32_t i = 0; i < length; i++)
            move(packs, in_array + i, in_packed + i);
    }
}

#define MOVER(name, processor, packs, length, stride)                                              \
    KERNEL void name##_on_##processor(PARAMETERS)                                                  \
    {                                                                                              \
        move_on_##processor(packs, length, stride, ARGUMENTS);                                     \
    }

#define MOVERS(layout, length, stride)                                                             \
    MOVER(pack_##layout, gpu, 1, length, stride)                                                   \
    MOVER(pack_##layout, cpu, 1, length, stride)                                                   \
    MOVER(unpack_##layout, gpu, 0, length, stride)                                                 \
    MOVER(unpack_##layout, cpu, 0, length, stride)

MOVERS(blocks_8, SHORT_BLOCK, (SHORT_BLOCK * BLOCK_SPACING))
MOVERS(blocks_64, LONG_BLOCK, (LONG_BLOCK * BLOCK_SPACING))
MOVERS(face_x, 1, CUBE_EDGE)
MOVERS(face_y, CUBE_EDGE, CUBE_FACE)
MOVERS(scattered, 1, 0)
