/* What a model file says. Units are SI; x is north, y east and z down. */
#ifndef FDM_MODEL_H
#define FDM_MODEL_H

#include "box.h"
#include "config.h"
#include "layout.h"
#include "time_function.h"

enum {
    NAME_LENGTH = 8 /* SAC's limit for a station */
};

/* The region that the file asks for, with the absorbing layers around it. */
struct grid {
    double spacing;
    double corner[AXES]; /* the region's lowest coordinates */
    struct box region;   /* its nodes */
    struct box cells;    /* all of them */
    int absorbing_cells;
    bool has_free_surface;
};

struct layer {
    double top, bottom; /* infinite for the first and the last */
    double vp, vs, density;
    double friction; /* in the absorbing layers at the sides, as a share of their damping */
    bool is_friction_given;
};

struct source {
    double position[AXES];
    double moment[AXES][AXES];
    const struct time_function *function;
    double start, width;
};

struct receiver {
    char name[NAME_LENGTH + 1];
    double position[AXES];
};

enum quantity {
    QUANTITY_VELOCITY,
    QUANTITY_DISPLACEMENT,
    QUANTITIES
};

struct model {
    char *title;
    struct grid grid;
    double step;
    double stable_step; /* the largest that is */
    int steps;

    struct layer *layers;
    struct source *sources;
    struct receiver *receivers;
    int layer_count, source_count, receiver_count;

    enum quantity quantity;
    int snapshot_steps; /* between two snapshots; 0 for none */
    int snapshot_stride;
};

/* Rank 0 prints the warnings and the fault. The model must be freed either way. */
bool model_read(struct model *model, config_t *config);
void model_free(struct model *model);

/* The parts of model_read() for what is placed in the grid. */
void model_read_sources(struct model *model, config_t *config);
void model_read_receivers(struct model *model, config_t *config);

/* A coordinate in cells from the first node of the whole grid, and the reverse. */
static inline double grid_index(const struct grid *grid, int axis, double coordinate)
{
    return grid->region.start[axis] + (coordinate - grid->corner[axis]) / grid->spacing;
}

static inline double grid_coordinate(const struct grid *grid, int axis, double index)
{
    return grid->corner[axis] + (index - grid->region.start[axis]) * grid->spacing;
}

static inline double grid_far_corner(const struct grid *grid, int axis)
{
    return grid->corner[axis] + (grid->region.size[axis] - 1) * grid->spacing;
}

#endif
