/* The absorbing layers: a convolutional, frequency-shifted PML. */
#ifndef FDM_ABSORBER_H
#define FDM_ABSORBER_H

#include "model.h"

enum {
    USUAL_ABSORBING_CELLS = 12
};

/* More could turn a velocity round in one step. */
#define MOST_FRICTION 0.25

/* The cells of the whole grid that absorb at a side. There are none at a free surface. */
struct box absorber_cells(const struct grid *grid, int side);

/*
 * For `count` cells along an axis from `first`. In each step a difference's memory becomes
 * decay * memory + gain * difference, and is taken from the difference.
 */
void absorber_profile(const struct model *model, int axis, enum stagger stagger, int first,
                      int count, float *decay, float *gain);

/* The same cells' damping in one step, of which friction is a share. */
void absorber_damping(const struct model *model, int axis, int first, int count, float *damping);

/* For the model's layers that are given none. They need none unless one is soft. */
void absorber_choose_frictions(struct model *model);
/* Friction reflects, unless it sets in gently. So many cells keep that under 1%. */
int absorber_cells_needed(const struct model *model);

#endif
