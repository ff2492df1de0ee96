#include "absorber.h"

#include "medium.h"

#include <math.h>

/* What would come back of a P wave that meets a layer head on, if the grid were infinitely fine. */
static const double design_reflection = 1e-4;
/* The frequency shift at a layer's inner edge, over the rate at which the slowest wave crosses. */
static const double shift_per_crossing = 2;

/* Found by experiment. test/apps/test_fdm_slow_absorbers.py tries them on random layers. */
static const double harmless_softness = 2.1;
static const double friction_per_speed_ratio = 0.06;
static const double least_speed_ratio = 2.5;
static const double stiff_lid = 1.5;
static const double onset_per_contrast = 3;
static const double cells_per_root_of_friction = 130;

struct box absorber_cells(const struct grid *grid, int side)
{
    int depth = side % 2 ? grid->absorbing_cells : grid->region.start[side / 2];
    return box_edge(grid->cells, side, depth);
}

/* From 0 at the region's edge to 1 at the grid's. */
static double depth_in_layer(const struct grid *grid, int axis, double index)
{
    int low = grid->region.start[axis];
    int high = low + grid->region.size[axis] - 1;
    return fmin(fmax(fmax(low - index, index - high), 0) / grid->absorbing_cells, 1);
}

/* How often in a step a wave of that speed would cross a layer. */
static double crossings(const struct model *model, double speed)
{
    return speed * model->step / (model->grid.absorbing_cells * model->grid.spacing);
}

/* In one step, at the grid's edge. It grows with the square of the depth. */
static double most_damping(const struct model *model)
{
    return -1.5 * log(design_reflection) * crossings(model, medium_fastest(model)->vp);
}

void absorber_profile(const struct model *model, int axis, enum stagger stagger, int first,
                      int count, float *decay, float *gain)
{
    double outer_damping = most_damping(model);
    double inner_shift = shift_per_crossing * crossings(model, medium_slowest(model)->vs);

    for (int i = 0; i < count; i++) {
        double depth = depth_in_layer(&model->grid, axis, first + i + 0.5 * (stagger == AT_HALF));
        double damping = outer_damping * depth * depth;
        double rate = damping + inner_shift * (1 - depth);
        decay[i] = (float) exp(-rate);
        gain[i] = (float) (damping / rate * -expm1(-rate));
    }
}

void absorber_damping(const struct model *model, int axis, int first, int count, float *damping)
{
    double outer_damping = most_damping(model);
    for (int i = 0; i < count; i++) {
        double depth = depth_in_layer(&model->grid, axis, first + i);
        damping[i] = (float) (outer_damping * depth * depth);
    }
}

/*
 * A soft layer guides some waves whose crests and energy move in opposite directions, and any PML
 * amplifies those. They die out unless the layer leaks little, or its vp / vs is high. A stiff
 * lid is a plate, which has more of them.
 */
static double friction_for(const struct model *model, const struct layer *layer)
{
    double impedance = layer->density * layer->vs;
    double highest = impedance;
    bool is_buried = false;
    for (const struct layer *other = model->layers; other < model->layers + model->layer_count;
         other++) {
        if (!medium_reaches_grid(&model->grid, other))
            continue;
        highest = fmax(highest, other->density * other->vs);
        is_buried |= other < layer && other->density * other->vs > stiff_lid * impedance;
    }

    double speed_ratio = layer->vp / layer->vs;
    double softness = highest / impedance * speed_ratio / sqrt(3);
    double in_the_open = friction_per_speed_ratio * fmax(speed_ratio, least_speed_ratio);
    double full = is_buried ? MOST_FRICTION : fmin(in_the_open, MOST_FRICTION);
    double onset = fmin(onset_per_contrast * (1 - impedance / highest), 1);
    return full * onset * fmax(1 - harmless_softness / softness, 0);
}

/* The layers above a soft one are part of its guide. The half-space guides nothing itself. */
void absorber_choose_frictions(struct model *model)
{
    double needed = 0;
    for (int i = model->layer_count - 1; i >= 0; i--) {
        struct layer *layer = &model->layers[i];
        if (medium_reaches_grid(&model->grid, layer))
            needed = fmax(needed, friction_for(model, layer));
        if (!layer->is_friction_given)
            layer->friction = i < model->layer_count - 1 ? needed : 0;
    }
}

int absorber_cells_needed(const struct model *model)
{
    double most = 0;
    for (int i = 0; i < model->layer_count; i++)
        most = fmax(most, model->layers[i].friction);
    return (int) fmax(ceil(cells_per_root_of_friction * sqrt(most)), USUAL_ABSORBING_CELLS);
}
