/* One rank's block of the grid: its arrays on the device, and the kernels that advance them. */
#ifndef FDM_WAVEFIELD_H
#define FDM_WAVEFIELD_H

#include "decomposition.h"
#include "queue.h"

struct wavefield {
    const struct model *model;
    const struct decomposition *decomposition;
    struct queue *queue;

    struct layout layout;
    device_buffer_t *fields;
    device_buffer_t *memory; /* of the absorbing layers */
    device_buffer_t *tables;

    device_program_t *program;
    device_kernel_t *updates[UPDATES];
};

extern const device_source_t *const wavefield_source;

/* Collective. The fields start at rest. If a block does not fit its device, one rank says so. */
bool wavefield_open(struct wavefield *wavefield, const struct model *model,
                    const struct decomposition *decomposition, struct queue *queue);
void wavefield_close(struct wavefield *wavefield);

/* A box of `count` fields from `first`, `step` apart. It may reach into the halo. */
struct part wavefield_part(const struct wavefield *wavefield, struct box box, int first, int step,
                           int count);
/* All memory variables of the layer at a side, for a box of its cells in this block. */
struct part wavefield_memory_part(const struct wavefield *wavefield, struct box box, int side);

/* Only launches. Along X, the box starts and ends at a multiple of ROW_ALIGNMENT or at an edge. */
void wavefield_update(const struct wavefield *wavefield, enum update update, struct box box);

#endif
