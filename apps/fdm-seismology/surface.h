/*
 * Vertical differences, which are one-sided under a free surface. The surface is a plane of nodes.
 *
 * They sum by parts: with each plane weighted by its thickness, the difference at the nodes is
 * minus the transpose of that between them. So the scheme keeps an energy, whatever the layers, and
 * the shear tractions vanish at the surface without being set.
 */
#ifndef FDM_SURFACE_H
#define FDM_SURFACE_H

#include "model.h"

/* In spacings. It is 1 from SURFACE_ROWS down, and without a free surface. */
double plane_thickness(const struct grid *grid, enum stagger stagger, int plane);

/* The weight of plane `from`, which has the other stagger, in the difference at `plane`. */
double difference_weight(const struct grid *grid, enum stagger stagger, int plane, int from);

#endif
