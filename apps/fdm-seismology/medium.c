#include "medium.h"

#include "fatal.h"
#include "surface.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    POWER_ITERATIONS = 400
};

/* The difference of a wave of two cells, over its amplitude. */
static const double shortest_wave_gain = 2 * (NEAR_WEIGHT - FAR_WEIGHT);

/* Backus's average: the one material that deforms as the stack between two depths does. */
static struct medium_plane average_between(const struct model *model, double top, double bottom)
{
    double compliance = 0, coupling = 0, plate = 0, rigidity = 0, shear_compliance = 0;
    double density = 0, friction = 0;

    for (int i = 0; i < model->layer_count; i++) {
        const struct layer *layer = &model->layers[i];
        double share = (fmin(bottom, layer->bottom) - fmax(top, layer->top)) / (bottom - top);
        if (share <= 0)
            continue;
        double mu = layer->density * layer->vs * layer->vs;
        double modulus = layer->density * layer->vp * layer->vp;
        double lambda = modulus - 2 * mu;
        compliance += share / modulus;
        coupling += share * lambda / modulus;
        plate += share * (modulus - lambda * lambda / modulus);
        rigidity += share * mu;
        shear_compliance += share / mu;
        density += share * layer->density;
        friction += share * layer->friction;
    }

    double c11 = plate + coupling * coupling / compliance;
    return (struct medium_plane){.c11 = c11,
                                 .c12 = c11 - 2 * rigidity,
                                 .c13 = coupling / compliance,
                                 .c33 = 1 / compliance,
                                 .c44 = 1 / shear_compliance,
                                 .c66 = rigidity,
                                 .density = {density, density},
                                 .friction = friction};
}

/* With no vertical stress, the vertical strain follows from the horizontal ones. */
static void release(struct medium_plane *surface)
{
    surface->bulge = surface->c13 / surface->c33;
    surface->c11 -= surface->bulge * surface->c13;
    surface->c12 -= surface->bulge * surface->c13;
    surface->c13 = surface->c33 = 0;
}

struct medium_plane *medium_average(const struct model *model)
{
    const struct grid *grid = &model->grid;
    struct medium_plane *planes = calloc_or_die(grid->cells.size[Z], sizeof(*planes));
    double tops[STAGGERS] = {[AT_NODE] = grid->has_free_surface ? 0 : -0.5, [AT_HALF] = 0};

    for (int k = 0; k < grid->cells.size[Z]; k++) {
        struct medium_plane averages[STAGGERS];
        for (int stagger = 0; stagger < STAGGERS; stagger++) {
            double top = grid_coordinate(grid, Z, tops[stagger]);
            tops[stagger] += plane_thickness(grid, stagger, k);
            averages[stagger] =
                average_between(model, top, grid_coordinate(grid, Z, tops[stagger]));
        }
        planes[k] = averages[AT_NODE];
        planes[k].c44 = averages[AT_HALF].c44;
        planes[k].density[AT_HALF] = averages[AT_HALF].density[AT_HALF];
    }
    if (grid->has_free_surface)
        release(&planes[0]);
    return planes;
}

bool medium_reaches_grid(const struct grid *grid, const struct layer *layer)
{
    return layer->bottom > grid_coordinate(grid, Z, -0.5) &&
           layer->top < grid_coordinate(grid, Z, grid->cells.size[Z]);
}

const struct layer *medium_fastest(const struct model *model)
{
    const struct layer *found = NULL;
    for (int i = 0; i < model->layer_count; i++) {
        const struct layer *layer = &model->layers[i];
        if (medium_reaches_grid(&model->grid, layer) && (!found || layer->vp > found->vp))
            found = layer;
    }
    return found;
}

const struct layer *medium_slowest(const struct model *model)
{
    const struct layer *found = NULL;
    for (int i = 0; i < model->layer_count; i++) {
        const struct layer *layer = &model->layers[i];
        if (medium_reaches_grid(&model->grid, layer) && (!found || layer->vs < found->vs))
            found = layer;
    }
    return found;
}

/* A plane's share of a wave that alternates from cell to cell along both X and Y. */
struct motion {
    double shift[STAGGERS];  /* horizontal at the nodes, vertical between them */
    double stress[STAGGERS]; /* across the plane: normal at the nodes, shear between them */
    double horizontal_stress;
};

static double vertical_difference(const struct grid *grid, const struct motion *wave,
                                  enum stagger stagger, int plane, bool of_stress)
{
    int reach = plane < SURFACE_ROWS ? SURFACE_COLUMNS : HALO;
    int last = MIN(plane + reach, grid->cells.size[Z] - 1);
    double sum = 0;
    for (int from = MAX(plane - reach, 0); from <= last; from++) {
        const double *values = of_stress ? wave[from].stress : wave[from].shift;
        sum += difference_weight(grid, stagger, plane, from) * values[!stagger];
    }
    return sum;
}

/* Replaces the shifts by minus their accelerations, and returns the norm of those. */
static double accelerate(const struct grid *grid, const struct medium_plane *planes,
                         struct motion *wave, double scale)
{
    const double wavenumber = M_SQRT2 * shortest_wave_gain;
    double norm = 0;

    for (int k = 0; k < grid->cells.size[Z]; k++) {
        double exx = -wavenumber * wave[k].shift[AT_NODE];
        double ezz = vertical_difference(grid, wave, AT_NODE, k, false);
        double exz = vertical_difference(grid, wave, AT_HALF, k, false) +
                     wavenumber * wave[k].shift[AT_HALF];
        wave[k].horizontal_stress = scale * (planes[k].c11 * exx + planes[k].c13 * ezz);
        wave[k].stress[AT_NODE] = scale * (planes[k].c13 * exx + planes[k].c33 * ezz);
        wave[k].stress[AT_HALF] = scale * planes[k].c44 * exz;
    }
    for (int k = 0; k < grid->cells.size[Z]; k++) {
        const double lateral[STAGGERS] = {wave[k].horizontal_stress, -wave[k].stress[AT_HALF]};
        for (int stagger = 0; stagger < STAGGERS; stagger++) {
            double density = planes[k].density[stagger];
            double force =
                wavenumber * lateral[stagger] + vertical_difference(grid, wave, stagger, k, true);
            wave[k].shift[stagger] = -force / density;
            norm += plane_thickness(grid, stagger, k) * force * force / density;
        }
    }
    return sqrt(norm);
}

/* By power iteration, which soon finds a mode that stands out from those of the layers. */
static double highest_frequency(const struct model *model)
{
    const struct grid *grid = &model->grid;
    struct medium_plane *planes = medium_average(model);
    struct motion *wave = calloc_or_die(grid->cells.size[Z], sizeof(*wave));
    for (int k = 0; k < grid->cells.size[Z]; k++)
        wave[k].shift[AT_NODE] = k % 2 ? 1 : -1;

    double growth = 1;
    for (int i = 0; i < POWER_ITERATIONS; i++)
        growth = accelerate(grid, planes, wave, 1 / growth);
    free(wave);
    free(planes);
    return sqrt(growth);
}

/* An extreme contrast between layers can ring faster than the shortest wave of any one layer. */
double medium_stable_step(const struct model *model)
{
    double of_layers = sqrt(AXES) * shortest_wave_gain * medium_fastest(model)->vp;
    return 2 * model->grid.spacing / fmax(of_layers, highest_frequency(model));
}
