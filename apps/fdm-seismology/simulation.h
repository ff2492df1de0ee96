/* Time steps, in batches between which the host may look at the fields. All is collective. */
#ifndef FDM_SIMULATION_H
#define FDM_SIMULATION_H

#include "receivers.h"
#include "sources.h"
#include "variant.h"

struct simulation {
    const struct model *model;
    struct wavefield *wavefield;
    struct queue *queue;
    const struct variant *variant;
    struct halo halo;
    void *exchange; /* the variant's state; NULL on one rank */

    device_program_t *point_kernels;
    struct sources sources;
    struct receivers receivers;

    int batch_steps; /* the most in one */
    int step; /* so many are done: the velocities are at this time, the stresses 1/2 before */
};

void simulation_open(struct simulation *simulation, struct wavefield *wavefield,
                     const struct variant *variant);
void simulation_close(struct simulation *simulation);

/* Does one batch. Returns false if the receivers have seen the fields blow up. */
bool simulation_advance(struct simulation *simulation, int steps);

/* Fills the ghost cells of the velocities, and waits for that. */
void simulation_share_velocities(struct simulation *simulation);

#endif
