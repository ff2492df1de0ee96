/* Packing and unpacking any byte range of any layout.
 *
 * On a GPU the grain is one access, so that neighbouring work items touch neighbouring bytes.
 * On a CPU it is many blocks, which share the cost of finding the first.
 */

#ifndef __OPENCL_VERSION__
#include "util/accel/kernels/shape.h"
#endif

/* `packs` and `width` are constants wherever these functions are inlined. */

FUNCTION void move_unit(bool packs, uint64_t width, GLOBAL char *typed, GLOBAL char *packed)
{
    GLOBAL char *to = packs ? packed : typed;
    GLOBAL char *from = packs ? typed : packed;

    if (width == 16)
        AT((GLOBAL bytes16_t *) to) = AT((GLOBAL bytes16_t *) from);
    else if (width == 8)
        AT((GLOBAL uint64_t *) to) = AT((GLOBAL uint64_t *) from);
    else if (width == 4)
        AT((GLOBAL uint32_t *) to) = AT((GLOBAL uint32_t *) from);
    else if (width == 2)
        AT((GLOBAL uint16_t *) to) = AT((GLOBAL uint16_t *) from);
    else
        AT((GLOBAL uint8_t *) to) = AT((GLOBAL uint8_t *) from);
}

/* Moves up to `limit` bytes of the run, and returns how many. */
FUNCTION uint64_t move_run(bool packs, uint64_t width, const run_t *run, uint64_t limit,
                           uint64_t window, GLOBAL char *typed, GLOBAL char *packed)
{
    uint64_t moved = 0, skip = run->skip;

    if (run->block_size == width) {
        uint64_t blocks = run->blocks < limit / width ? run->blocks : limit / width;

        for (uint64_t block = 0; block < blocks; block++) {
            uint64_t offset = run_block_offset(run, block);

            if (offset < window)
                move_unit(packs, width, typed + offset, packed + block * width);
        }
        return blocks * width;
    }

    for (uint64_t block = 0; block < run->blocks && moved < limit; block++, skip = 0) {
        uint64_t offset = run_block_offset(run, block) + skip;
        uint64_t size = run_block_size(run, block) - skip;

        size = size < limit - moved ? size : limit - moved;
        for (uint64_t done = 0; offset < window && done < size; done += width)
            move_unit(packs, width, typed + offset + done, packed + moved + done);
        moved += size;
    }
    return moved;
}

FUNCTION void move_grain(bool packs, const pack_job_t *job, GLOBAL const int64_t *list,
                         GLOBAL char *typed, GLOBAL char *packed)
{
    uint64_t offset = job->first + work_item() * job->grain;
    uint64_t end = offset + job->grain < job->end ? offset + job->grain : job->end;

    while (offset < end) {
        run_t run = shape_run_at(job->shape, list, offset);
        GLOBAL char *next = packed + job->packed_offset + (offset - job->first);

        if (job->width == 16)
            offset += move_run(packs, 16, &run, end - offset, job->window, typed, next);
        else if (job->width == 8)
            offset += move_run(packs, 8, &run, end - offset, job->window, typed, next);
        else if (job->width == 4)
            offset += move_run(packs, 4, &run, end - offset, job->window, typed, next);
        else if (job->width == 2)
            offset += move_run(packs, 2, &run, end - offset, job->window, typed, next);
        else
            offset += move_run(packs, 1, &run, end - offset, job->window, typed, next);
    }
}

KERNEL void accel_pack(GLOBAL char *typed, GLOBAL char *packed, GLOBAL const int64_t *list,
                       pack_job_t job)
{
    move_grain(true, &job, list, typed, packed);
}

KERNEL void accel_unpack(GLOBAL char *typed, GLOBAL char *packed, GLOBAL const int64_t *list,
                         pack_job_t job)
{
    move_grain(false, &job, list, typed, packed);
}
