/* Kernels that pack a face of three fields by hand, and unpack it. */
#ifndef __OPENCL_VERSION__
#include "apps/common/kernel_dialect.h"
#include "layout.h"
#endif

FUNCTION void copy_row(struct part part, GLOBAL float *fields, GLOBAL float *packed, int packs)
{
    uint32_t y = work_item_along(Y);
    uint32_t z = work_item_along(Z);
    if (y >= part.size[Y] || z >= part.size[Z])
        return;

    for (uint64_t field = 0; field < AXES; field++) {
        GLOBAL float *spread = fields + part.origin + field * part.field_stride +
                               (uint64_t) z * part.plane + y * part.row;
        GLOBAL float *dense =
            packed + ((field * part.size[Z] + z) * part.size[Y] + y) * part.size[X];
        for (uint64_t x = work_item_along(X); x < part.size[X]; x += work_items_along(X)) {
            if (packs)
                AT(dense + x) = AT(spread + x);
            else
                AT(spread + x) = AT(dense + x);
        }
    }
}

KERNEL void fdm_pack(struct part part, GLOBAL float *RESTRICT fields, GLOBAL float *RESTRICT packed)
{
    copy_row(part, fields, packed, 1);
}

KERNEL void fdm_unpack(struct part part, GLOBAL float *RESTRICT fields,
                       GLOBAL float *RESTRICT packed)
{
    copy_row(part, fields, packed, 0);
}
