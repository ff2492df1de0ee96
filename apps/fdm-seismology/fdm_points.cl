/* Kernels that touch the fields at points: those of sources, receivers and snapshots. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#else
#include "apps/common/kernel_dialect.h"
#include "layout.h"
#endif

/* Item `i` has the taps from starts[i] up to starts[i + 1], which share one place. */
KERNEL void fdm_inject(uint32_t count, const GLOBAL uint32_t *starts, const GLOBAL struct tap *taps,
                       GLOBAL float *fields, const GLOBAL float *releases, uint32_t first_release)
{
    uint32_t item = work_item();
    if (item >= count)
        return;

    for (uint32_t i = AT(starts + item); i < AT(starts + item + 1); i++) {
        struct tap tap = AT(taps + i);
        AT(fields + tap.place) += tap.weight * AT(releases + first_release + tap.owner);
    }
}

/* A digit has room for 256 terms. */
FUNCTION void add_exactly(uint64_t *digits, float term)
{
    union {
        float value;
        uint32_t bits;
    } number = {term};
    uint32_t exponent = number.bits >> 23 & 0xFF;
    uint64_t mantissa = number.bits & 0x7FFFFF;
    mantissa = exponent > 0 ? mantissa | 0x800000 : mantissa << 1;

    uint64_t units = mantissa << exponent % SUM_DIGIT_BITS;
    digits[exponent / SUM_DIGIT_BITS] += number.bits >> 31 ? -units : units;
}

/*
 * Item `i` sums the taps of channel `i`. Nothing is rounded, so it makes no difference how the taps
 * are divided among the ranks.
 */
KERNEL void fdm_record(uint32_t count, const GLOBAL uint32_t *starts, const GLOBAL struct tap *taps,
                       const GLOBAL float *fields, GLOBAL uint64_t *sums, uint32_t first_sum)
{
    uint32_t item = work_item();
    if (item >= count)
        return;

    uint64_t digits[SUM_DIGITS] = {0};
    for (uint32_t i = AT(starts + item); i < AT(starts + item + 1); i++) {
        struct tap tap = AT(taps + i);
        add_exactly(digits, tap.weight * AT(fields + tap.place));
    }
    for (int digit = 0; digit < SUM_DIGITS; digit++)
        AT(sums + (first_sum + item) * SUM_DIGITS + digit) = digits[digit];
}

FUNCTION float combine(const GLOBAL float *first, uint64_t stride, float a, float b, float c,
                       float d)
{
    return (a * AT(first) + b * AT(first + stride) + c * AT(first + 2 * stride) +
            d * AT(first + 3 * stride)) /
           16;
}

/* The cubic through the nearest four values, of which `above` come before the node. */
FUNCTION float at_node(const GLOBAL float *field, uint64_t stride, uint32_t above)
{
    if (above == 0)
        return combine(field, stride, 35, -35, 21, -5);
    if (above == 1)
        return combine(field - stride, stride, 5, 15, -5, 1);
    return combine(field - 2 * stride, stride, -1, 9, 9, -1);
}

/* The velocity vector at every `stride`th node from `nodes.start`; `nodes.end` has their counts. */
KERNEL void fdm_sample(struct layout layout, struct range nodes, uint32_t stride,
                       const GLOBAL float *fields, GLOBAL float *vectors)
{
    uint32_t j = work_item_along(Y);
    uint32_t k = work_item_along(Z);
    if (j >= nodes.end[Y] || k >= nodes.end[Z])
        return;

    uint32_t z = nodes.start[Z] + k * stride;
    const GLOBAL float *row = fields + layout.origin + (uint64_t) z * layout.plane +
                              (nodes.start[Y] + j * stride) * layout.row + nodes.start[X];
    for (uint32_t i = work_item_along(X); i < nodes.end[X]; i += work_items_along(X)) {
        const GLOBAL float *cell = row + i * stride;
        GLOBAL float *vector = vectors + (((uint64_t) k * nodes.end[Y] + j) * nodes.end[X] + i) * 3;
        AT(vector + X) = at_node(cell + VX * layout.field_stride, 1, HALO);
        AT(vector + Y) = at_node(cell + VY * layout.field_stride, layout.row, HALO);
        AT(vector + Z) = at_node(cell + VZ * layout.field_stride, layout.plane,
                                 layout.surface_rows > 0 ? z : HALO);
    }
}
