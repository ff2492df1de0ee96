/* Reads the sources and the receivers. */
#include "model.h"

#include "fatal.h"
#include "text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_SOURCES = 10000,
    MOST_RECEIVERS = 10000
};

static const double largest_moment = 1e30;
/* The fields are floats, which need room above and below the stress that a source leaves. */
static const double least_stress = 1e-12;
static const double largest_stress = 1e30;

static void require_inside(const struct grid *grid, config_section_t *section, const char *key,
                           const char *what, const double *position)
{
    double slack = 1e-6 * grid->spacing;
    for (int axis = 0; axis < AXES; axis++) {
        double low = grid->corner[axis];
        double high = grid_far_corner(grid, axis);
        if (position[axis] < low - slack || position[axis] > high + slack)
            config_reject(section, key, "%s is at %c = %g m, outside the grid's %g to %g m", what,
                          "xyz"[axis], position[axis], low, high);
    }
}

static void read_position(config_section_t *section, double *position)
{
    config_require(section, "position");
    config_numbers(section, "position", AXES, AXES, position);
}

/* Returns whether any component is given. */
static bool read_tensor(struct source *source, config_section_t *section)
{
    bool is_given = false;
    for (int a = 0; a < AXES; a++) {
        for (int b = a; b < AXES; b++) {
            const char key[] = {'m', "xyz"[a], "xyz"[b], '\0'};
            is_given |= config_has(section, key);
            source->moment[a][b] = source->moment[b][a] =
                config_number(section, key, -largest_moment, largest_moment, 0);
        }
    }
    return is_given;
}

static double read_angle(config_section_t *section, const char *key, double min, double max)
{
    config_require(section, key);
    return config_number(section, key, min, max, 0) * M_PI / 180;
}

/* A double couple from the fault's normal and the slip of its hanging wall. */
static void read_fault(struct source *source, config_section_t *section)
{
    double moment = config_number(section, "moment", 0, largest_moment, 0);
    double strike = read_angle(section, "strike", -360, 360);
    double dip = read_angle(section, "dip", 0, 90);
    double rake = read_angle(section, "rake", -360, 360);

    const double normal[AXES] = {-sin(dip) * sin(strike), sin(dip) * cos(strike), -cos(dip)};
    const double along[AXES] = {cos(strike), sin(strike), 0};
    const double up_dip[AXES] = {cos(dip) * sin(strike), -cos(dip) * cos(strike), -sin(dip)};
    double slip[AXES];
    for (int axis = 0; axis < AXES; axis++)
        slip[axis] = cos(rake) * along[axis] + sin(rake) * up_dip[axis];

    for (int a = 0; a < AXES; a++) {
        for (int b = 0; b < AXES; b++)
            source->moment[a][b] = moment * (normal[a] * slip[b] + normal[b] * slip[a]);
    }
}

static void read_moment(struct source *source, config_section_t *section, double spacing)
{
    bool has_tensor = read_tensor(source, section);
    bool has_fault = config_has(section, "moment");
    if (has_tensor == has_fault)
        config_reject(section, NULL,
                      "a source has either a tensor (mxx, myy, mzz, mxy, mxz, myz), or a moment "
                      "with strike, dip and rake");
    if (has_fault)
        read_fault(source, section);

    double largest = 0;
    for (int a = 0; a < AXES; a++) {
        for (int b = 0; b < AXES; b++)
            largest = fmax(largest, fabs(source->moment[a][b]));
    }
    double volume = spacing * spacing * spacing;
    if (largest != 0 && (largest < least_stress * volume || largest > largest_stress * volume))
        config_reject(section, NULL, "at this spacing a moment is from %g to %g N m, not %g",
                      least_stress * volume, largest_stress * volume, largest);
}

static void read_history(struct source *source, config_section_t *section)
{
    const char *names[TIME_FUNCTIONS];
    for (int i = 0; i < TIME_FUNCTIONS; i++)
        names[i] = time_functions[i].name;

    config_require(section, "function");
    config_require(section, "width");
    source->function =
        &time_functions[config_choice(section, "function", names, TIME_FUNCTIONS, 0)];
    source->width = config_number(section, "width", 1e-12, 1e9, 1);
    source->start = config_number(section, "start", 0, 1e9, 0);
}

void model_read_sources(struct model *model, config_t *config)
{
    config_section_t *section = config_next(config, "source", NULL);
    if (!section)
        config_require(config_section(config, "source"), "position");

    model->sources = calloc_or_die(MOST_SOURCES, sizeof(*model->sources));
    for (; section && model->source_count < MOST_SOURCES;
         section = config_next(config, "source", section)) {
        struct source *source = &model->sources[model->source_count++];
        read_position(section, source->position);
        require_inside(&model->grid, section, "position", "the source", source->position);
        read_moment(source, section, model->grid.spacing);
        read_history(source, section);
    }
    if (section)
        config_reject(section, NULL, "a model has at most %d sources", MOST_SOURCES);
}

/* A name is a SAC station, a column and part of a file's name, and must be safe as each. */
static bool is_station_name(const char *name)
{
    for (const char *next = name; *next; next++) {
        if (!isalnum((unsigned char) *next) && (next == name || !strchr("-_", *next)))
            return false;
    }
    return strlen(name) <= NAME_LENGTH;
}

static bool add_receiver(struct model *model, config_section_t *section, const char *name,
                         const double *position)
{
    if (model->receiver_count == MOST_RECEIVERS)
        return config_reject(section, NULL, "a model has at most %d receivers", MOST_RECEIVERS);
    if (!is_station_name(name))
        return config_reject(section, NULL,
                             "'%s' cannot name a SAC station: use up to %d letters and digits, "
                             "with - or _ after the first",
                             name, NAME_LENGTH);
    for (int i = 0; i < model->receiver_count; i++) {
        if (strcasecmp(name, model->receivers[i].name) == 0)
            return config_reject(section, NULL, "there is already a receiver %s", name);
    }

    struct receiver *receiver = &model->receivers[model->receiver_count++];
    snprintf(receiver->name, sizeof(receiver->name), "%s", name);
    memcpy(receiver->position, position, sizeof(receiver->position));
    return true;
}

/* One receiver, or a line of them that are numbered from 1. */
static void read_receiver_line(struct model *model, config_section_t *section)
{
    const char *label = config_label(section);
    double first[AXES] = {0};
    double offset[AXES] = {0};
    bool is_line = config_has(section, "count") || config_has(section, "offset");

    read_position(section, first);
    if (is_line && config_require(section, "count"))
        config_require(section, "offset");
    int count = (int) config_integer(section, "count", 1, MOST_RECEIVERS, 1);
    config_numbers(section, "offset", AXES, AXES, offset);

    bool is_added = true;
    for (int i = 0; is_added && i < count; i++) {
        char *name = !label[0] ? text_format("R%d", model->receiver_count + 1)
                     : is_line ? text_format("%s%d", label, i + 1)
                               : text_format("%s", label);
        double position[AXES];
        for (int axis = 0; axis < AXES; axis++)
            position[axis] = first[axis] + i * offset[axis];
        require_inside(&model->grid, section, i == 0 ? "position" : "count", name, position);
        is_added = add_receiver(model, section, name, position);
        free(name);
    }
}

void model_read_receivers(struct model *model, config_t *config)
{
    config_section_t *section = config_next(config, "receiver", NULL);
    if (!section)
        config_require(config_section(config, "receiver"), "position");

    model->receivers = calloc_or_die(MOST_RECEIVERS, sizeof(*model->receivers));
    for (; section; section = config_next(config, "receiver", section))
        read_receiver_line(model, section);
}
