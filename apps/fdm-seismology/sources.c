#include "sources.h"

#include "fatal.h"
#include "medium.h"
#include "surface.h"

#include <math.h>
#include <stdlib.h>

static void add_component(struct tap_list *list, const struct wavefield *wavefield, int index,
                          int field, double moment, double bulge)
{
    const struct grid *grid = &wavefield->model->grid;
    struct weighted_cell cells[POINT_CELLS];
    int count = point_cells(grid, wavefield->decomposition->block, field,
                            wavefield->model->sources[index].position, cells);

    for (int i = 0; i < count; i++) {
        const int *cell = cells[i].cell;
        double volume =
            pow(grid->spacing, AXES) * plane_thickness(grid, field_stagger(field, Z), cell[Z]);
        double glut = moment * cells[i].weight / volume;
        if (field == SZZ && cell[Z] == 0 && grid->has_free_surface) {
            /* The surface carries no such stress. It gives way, which strains it sideways. */
            tap_list_add(list, wavefield, SXX, cell, bulge * glut, index);
            tap_list_add(list, wavefield, SYY, cell, bulge * glut, index);
        } else {
            tap_list_add(list, wavefield, field, cell, -glut, index);
        }
    }
}

static struct tap_table tabulate(const struct wavefield *wavefield)
{
    const struct model *model = wavefield->model;
    struct medium_plane *planes = medium_average(model);
    struct tap_list list = {0};

    for (int index = 0; index < model->source_count; index++) {
        for (int a = 0; a < AXES; a++) {
            for (int b = a; b < AXES; b++) {
                double moment = model->sources[index].moment[a][b];
                if (moment != 0)
                    add_component(&list, wavefield, index, STRESS(a, b), moment, planes[0].bulge);
            }
        }
    }
    free(planes);
    return tap_table_by_place(&list, wavefield->queue->device);
}

void sources_open(struct sources *sources, const struct wavefield *wavefield,
                  device_program_t *program, int batch_steps)
{
    size_t size = (size_t) batch_steps * wavefield->model->source_count * sizeof(float);
    *sources = (struct sources){.wavefield = wavefield,
                                .inject = device_kernel_create(program, "fdm_inject"),
                                .table = tabulate(wavefield),
                                .releases = device_alloc(wavefield->queue->device, size)};
    device_clear_async(sources->releases, 0, size, wavefield->queue->stream);
}

void sources_close(struct sources *sources)
{
    device_free(sources->releases);
    tap_table_free(&sources->table);
    device_kernel_destroy(sources->inject);
}

static double released_by(const struct source *source, double time)
{
    double widths = (time - source->start) / source->width;
    return widths > 0 ? source->function->released(widths) : 0;
}

/* Step n takes the stresses from time n - 1/2 to n + 1/2. */
void sources_prepare(const struct sources *sources, int first, int count)
{
    const struct model *model = sources->wavefield->model;
    size_t total = (size_t) count * model->source_count;
    float *releases = calloc_or_die(total, sizeof(*releases));

    for (size_t i = 0; i < total; i++) {
        const struct source *source = &model->sources[i % model->source_count];
        int step = first + (int) (i / model->source_count);
        releases[i] = (float) (released_by(source, (step + 0.5) * model->step) -
                               released_by(source, (step - 0.5) * model->step));
    }
    device_write(sources->releases, 0, releases, total * sizeof(*releases));
    free(releases);
}

void sources_inject(const struct sources *sources, int step_in_batch)
{
    tap_table_launch(&sources->table, sources->inject, sources->wavefield, sources->releases,
                     step_in_batch * sources->wavefield->model->source_count);
}
