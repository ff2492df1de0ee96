/* Moment tensors, which take their stress glut from the stresses around them. */
#ifndef FDM_SOURCES_H
#define FDM_SOURCES_H

#include "taps.h"

struct sources {
    const struct wavefield *wavefield;
    device_kernel_t *inject;
    struct tap_table table;
    device_buffer_t *releases; /* each source's share of its moment, for each step of a batch */
};

/* The sources start silent. */
void sources_open(struct sources *sources, const struct wavefield *wavefield,
                  device_program_t *program, int batch_steps);
void sources_close(struct sources *sources);

/* Before a batch of `count` steps from `first`, while the queue is idle. */
void sources_prepare(const struct sources *sources, int first, int count);
/* Only launches. */
void sources_inject(const struct sources *sources, int step_in_batch);

#endif
