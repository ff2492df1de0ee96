/* Reads the grid, the layers, the time and the output, and checks them against each other. */
#include "model.h"

#include "absorber.h"
#include "fatal.h"
#include "medium.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>

enum {
    FORMAT = 1,
    LEAST_INTERVALS = 8,
    MOST_INTERVALS = 30000,
    MOST_LAYERS = 1000,
    MOST_STEPS = 10000000,
    MOST_SAMPLES = 1 << 28,
    MOST_SNAPSHOTS = 10000,
    LEAST_POINTS_PER_WAVELENGTH = 5,
    SUSPICIOUS_DENSITY = 100
};

static const double farthest = 1e9;
static const double default_share_of_stable_step = 0.9;

/* So that 0.3 / 0.1 counts as 3, from either side. */
static double whole_parts(double length, double part)
{
    return ceil(length / part - 1e-6);
}

static double round_down(double value, int digits)
{
    double scale = pow(10, digits - 1 - floor(log10(value)));
    return floor(value * scale) / scale;
}

static void read_heading(struct model *model, config_section_t *section)
{
    long long format = config_integer(section, "format", 1, INT32_MAX, FORMAT);
    if (format > FORMAT)
        config_reject(section, "format", "format %lld needs a later release: this one reads %d",
                      format, FORMAT);
    model->title = text_format("%s", config_text(section, "title", ""));
}

static void read_axis(struct grid *grid, config_section_t *section, int axis)
{
    const char *key = (const char *[]){"x", "y", "z"}[axis];
    bool is_free = axis == Z && grid->has_free_surface;
    double ends[2] = {0};
    if (!config_require(section, key) || !config_numbers(section, key, 2, 2, ends))
        return;

    double intervals = whole_parts(ends[1] - ends[0], grid->spacing);
    if (fabs(ends[0]) > farthest || ends[1] <= ends[0]) {
        config_reject(section, key, "%s must be a lower and a higher coordinate, within %g m of 0",
                      key, farthest);
    } else if (intervals < LEAST_INTERVALS || intervals > MOST_INTERVALS) {
        config_reject(section, key, "%s spans %g spacings of %g m, and must span %d to %d", key,
                      intervals, grid->spacing, LEAST_INTERVALS, MOST_INTERVALS);
    } else if (is_free && ends[0] != 0) {
        config_reject(section, key, "z is depth, and must start at 0, the free surface");
    } else {
        grid->corner[axis] = ends[0];
        grid->region.size[axis] = (int) intervals + 1;
    }
}

static void surround_region(struct grid *grid, int absorbing_cells)
{
    grid->absorbing_cells = absorbing_cells;
    for (int axis = 0; axis < AXES; axis++) {
        int before = axis == Z && grid->has_free_surface ? 0 : absorbing_cells;
        grid->region.start[axis] = before;
        grid->cells.size[axis] = before + grid->region.size[axis] - 1 + absorbing_cells;
    }
}

static void read_grid(struct grid *grid, config_section_t *section)
{
    static const char *const tops[] = {"absorbing", "free"};

    config_require(section, "spacing");
    grid->spacing = config_number(section, "spacing", 1e-6, 1e6, 1);
    grid->has_free_surface = config_choice(section, "top", tops, 2, true);
    for (int axis = 0; axis < AXES; axis++)
        read_axis(grid, section, axis);
}

static double read_property(config_section_t *section, const char *key)
{
    config_require(section, key);
    return config_number(section, key, 1, 1e5, 1);
}

static void read_material(struct layer *layer, config_section_t *section)
{
    double vs = 0;
    if (text_to_number(config_text(section, "vs", ""), &vs) && vs == 0)
        config_reject(section, "vs", "vs must be at least 1 m/s: fluids are not supported");
    layer->vp = read_property(section, "vp");
    layer->vs = read_property(section, "vs");
    layer->density = read_property(section, "density");

    double limit = layer->vp * sqrt(3) / 2;
    if (layer->vs >= limit)
        config_reject(section, "vs",
                      "vs = %g m/s is impossible: with vp = %g m/s, the bulk modulus is positive "
                      "only below %g m/s",
                      layer->vs, layer->vp, limit);
    if (layer->density < SUSPICIOUS_DENSITY)
        config_warn(section, "density", "density is in kg/m^3, and %g is very light",
                    layer->density);
}

static void read_layers(struct model *model, config_t *config)
{
    config_section_t *section = config_next(config, "layer", NULL);
    if (!section)
        config_require(config_section(config, "layer"), "vp");

    model->layers = calloc_or_die(MOST_LAYERS, sizeof(*model->layers));
    for (double depth = 0; section && model->layer_count < MOST_LAYERS;) {
        config_section_t *next = config_next(config, "layer", section);
        struct layer *layer = &model->layers[model->layer_count++];
        read_material(layer, section);
        layer->friction = config_number(section, "friction", 0, MOST_FRICTION, 0);
        layer->is_friction_given = config_has(section, "friction");

        if (next)
            config_require(section, "thickness");
        else if (config_has(section, "thickness"))
            config_reject(section, "thickness",
                          "the last layer is a half-space, with no thickness");
        layer->top = layer == model->layers ? -INFINITY : depth;
        depth += config_number(section, "thickness", 1e-9, farthest, INFINITY);
        layer->bottom = depth;
        section = next;
    }
    if (section)
        config_reject(section, NULL, "a model has at most %d layers", MOST_LAYERS);
}

/* Thicker absorbing layers may reach deeper ones of the model, so friction is chosen twice. */
static void read_absorbers(struct model *model, config_section_t *grid)
{
    surround_region(&model->grid, USUAL_ABSORBING_CELLS);
    absorber_choose_frictions(model);
    int cells = (int) config_integer(grid, "absorbing cells", 4, 100, absorber_cells_needed(model));
    surround_region(&model->grid, cells);
    absorber_choose_frictions(model);
}

static void read_time(struct model *model, config_t *config)
{
    config_section_t *section = config_section(config, "time");
    config_require(section, "duration");
    double duration = config_number(section, "duration", 1e-12, 1e9, 1);
    model->step = config_number(section, "step", 1e-15, 1e6, 0);
    if (!config_is_sound(config))
        return;

    model->stable_step = medium_stable_step(model);
    if (model->step == 0)
        model->step = round_down(default_share_of_stable_step * model->stable_step, 2);
    if (model->step > model->stable_step)
        config_reject(section, "step",
                      "step = %g s is unstable: with a spacing of %g m and vp up to %g m/s, the "
                      "limit is %g s",
                      model->step, model->grid.spacing, medium_fastest(model)->vp,
                      round_down(model->stable_step, 4));

    double steps = fmax(whole_parts(duration, model->step), 1);
    double most = fmin(MOST_STEPS, floor(MOST_SAMPLES / (double) (AXES * model->receiver_count)));
    if (steps > most)
        config_reject(section, "duration",
                      "duration takes %.0f steps of %g s, and the limit with %d receivers is %.0f",
                      steps, model->step, model->receiver_count, most);
    else
        model->steps = (int) steps;
}

static void read_output(struct model *model, config_t *config)
{
    static const char *const quantities[QUANTITIES] = {"velocity", "displacement"};
    config_section_t *section = config_section(config, "output");

    model->quantity = config_choice(section, "quantity", quantities, QUANTITIES, QUANTITY_VELOCITY);
    model->snapshot_stride = (int) config_integer(section, "snapshot stride", 1, MOST_INTERVALS, 1);
    double interval = config_number(section, "snapshot interval", 0, 1e9, 0);
    if (interval == 0 || !config_is_sound(config))
        return;

    model->snapshot_steps = (int) fmin(fmax(round(interval / model->step), 1), MOST_STEPS + 1);
    if (model->steps / model->snapshot_steps > MOST_SNAPSHOTS)
        config_reject(section, "snapshot interval", "that makes %d snapshots, and the limit is %d",
                      model->steps / model->snapshot_steps, MOST_SNAPSHOTS);
}

static void warn_if_coarse(const struct model *model, config_section_t *grid)
{
    double frequency = 0;
    for (int i = 0; i < model->source_count; i++) {
        const struct source *source = &model->sources[i];
        frequency = fmax(frequency, source->function->highest_frequency / source->width);
    }

    double vs = medium_slowest(model)->vs;
    double points = vs / frequency / model->grid.spacing;
    if (points < LEAST_POINTS_PER_WAVELENGTH)
        config_warn(grid, "spacing",
                    "only %.2g points per wavelength at %.3g Hz and vs = %g m/s, so waves will "
                    "disperse: %d need a spacing of %g m, or else trust the traces up to %.3g Hz",
                    round_down(points, 2), frequency, vs, LEAST_POINTS_PER_WAVELENGTH,
                    round_down(vs / frequency / LEAST_POINTS_PER_WAVELENGTH, 3),
                    frequency * points / LEAST_POINTS_PER_WAVELENGTH);
}

/* Things that are allowed, but more likely to be slips. */
static void warn_of_slips(const struct model *model, config_t *config, config_section_t *grid)
{
    const int needed = absorber_cells_needed(model);
    if (model->grid.absorbing_cells < needed)
        config_warn(grid, "absorbing cells",
                    "with fewer than %d absorbing cells, more than 1%% of a wave may come back",
                    needed);

    const double half_space = model->layers[model->layer_count - 1].top;
    if (half_space > 0 && half_space < model->grid.spacing / 2)
        config_warn(config_next(config, "layer", NULL), "thickness",
                    "thickness is in m, and all layers end at %g m, within half a cell",
                    half_space);

    const double duration = model->steps * model->step;
    config_section_t *section = NULL;
    for (int i = 0; i < model->source_count; i++) {
        section = config_next(config, "source", section);
        if (model->sources[i].start >= duration)
            config_warn(section, "start", "this source starts after the run ends, at %g s",
                        duration);
    }
}

bool model_read(struct model *model, config_t *config)
{
    config_section_t *grid = config_section(config, "grid");

    *model = (struct model){0};
    read_heading(model, config_section(config, "model"));
    read_grid(&model->grid, grid);
    read_layers(model, config);
    read_absorbers(model, grid);
    model_read_sources(model, config);
    model_read_receivers(model, config);
    read_time(model, config);
    read_output(model, config);
    if (!config_finish(config))
        return false;

    warn_if_coarse(model, grid);
    warn_of_slips(model, config, grid);
    return true;
}

void model_free(struct model *model)
{
    free(model->title);
    free(model->layers);
    free(model->sources);
    free(model->receivers);
}
