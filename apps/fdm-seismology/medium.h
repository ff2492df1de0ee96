/* The layers as the grid sees them. */
#ifndef FDM_MEDIUM_H
#define FDM_MEDIUM_H

#include "model.h"

/* c44 belongs to the plane between the nodes, and the other moduli to the nodes. */
struct medium_plane {
    double c11, c12, c13, c33, c44, c66;
    double density[STAGGERS];
    double friction;
    /* On a free surface, -ezz / (exx + eyy), which the moduli there include. Otherwise 0. */
    double bulge;
};

/* An entry for each plane of the whole grid. The caller frees them. */
struct medium_plane *medium_average(const struct model *model);

bool medium_reaches_grid(const struct grid *grid, const struct layer *layer);
/* Among the layers that do. */
const struct layer *medium_fastest(const struct model *model);
const struct layer *medium_slowest(const struct model *model);

/* The largest time step with which no wave grows. */
double medium_stable_step(const struct model *model);

#endif
