#include "taps.h"

#include "fatal.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    GROUP_SIZE = 32
};

enum stagger field_stagger(int field, int axis)
{
    if (field < SXX)
        return field == VX + axis ? AT_HALF : AT_NODE;
    for (int other = 0; other < AXES; other++) {
        if (other != axis && field == STRESS(axis, other))
            return AT_HALF;
    }
    return AT_NODE;
}

/* Lagrange's weights, which are one-sided under a free surface. Returns their first cell. */
static int interpolate(double index, double *weights)
{
    if (fabs(index - round(index)) < 1e-9)
        index = round(index);

    int first = MAX((int) floor(index) + 1 - POINT_WIDTH / 2, 0);
    for (int i = 0; i < POINT_WIDTH; i++) {
        weights[i] = 1;
        for (int j = 0; j < POINT_WIDTH; j++)
            weights[i] *= i == j ? 1 : (index - first - j) / (i - j);
    }
    return first;
}

int point_cells(const struct grid *grid, struct box block, int field, const double *position,
                struct weighted_cell *cells)
{
    double weights[AXES][POINT_WIDTH];
    int first[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        double shift = field_stagger(field, axis) == AT_HALF ? 0.5 : 0;
        first[axis] = interpolate(grid_index(grid, axis, position[axis]) - shift, weights[axis]);
    }

    int count = 0;
    for (int n = 0; n < POINT_CELLS; n++) {
        struct weighted_cell next = {.weight = 1};
        for (int axis = 0, digits = n; axis < AXES; axis++, digits /= POINT_WIDTH) {
            next.cell[axis] = first[axis] + digits % POINT_WIDTH;
            next.weight *= weights[axis][digits % POINT_WIDTH];
        }
        if (next.weight != 0 && box_contains(block, next.cell))
            cells[count++] = next;
    }
    return count;
}

void tap_list_add(struct tap_list *list, const struct wavefield *wavefield, int field,
                  const int *cell, double weight, int owner)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + POINT_CELLS;
        list->taps = realloc_or_die(list->taps, list->capacity, sizeof(*list->taps));
    }
    const struct box box = {{cell[X], cell[Y], cell[Z]}, {1, 1, 1}};
    list->taps[list->count++] =
        (struct tap){wavefield_part(wavefield, box, field, 1, 1).origin, (float) weight, owner};
}

static device_buffer_t *upload(device_t *device, void *values, size_t size)
{
    device_buffer_t *buffer = device_alloc(device, size);
    device_write(buffer, 0, values, size);
    free(values);
    return buffer;
}

static struct tap_table upload_table(struct tap_list *list, device_t *device, uint32_t *starts,
                                     uint32_t groups)
{
    starts[groups] = list->count;
    struct tap_table table = {groups, upload(device, starts, (groups + 1) * sizeof(*starts)),
                              upload(device, list->taps, list->count * sizeof(*list->taps))};
    *list = (struct tap_list){0};
    return table;
}

/* Taps of one place get the same order on any rank, so that their sum rounds the same. */
static int compare_taps(const void *first, const void *second)
{
    const struct tap *a = first;
    const struct tap *b = second;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

struct tap_table tap_table_by_place(struct tap_list *list, device_t *device)
{
    uint32_t *starts = calloc_or_die(list->count + 1, sizeof(*starts));
    uint32_t groups = 0;

    if (list->count > 0)
        qsort(list->taps, list->count, sizeof(*list->taps), compare_taps);
    for (uint32_t i = 0; i < list->count; i++) {
        if (i == 0 || list->taps[i].place != list->taps[i - 1].place)
            starts[groups++] = i;
    }
    return upload_table(list, device, starts, groups);
}

struct tap_table tap_table_by_owner(struct tap_list *list, device_t *device, int owners)
{
    uint32_t *starts = calloc_or_die(owners + 1, sizeof(*starts));
    for (uint32_t owner = 0, i = 0; owner < (uint32_t) owners; owner++) {
        starts[owner] = i;
        while (i < list->count && list->taps[i].owner == owner)
            i++;
    }
    return upload_table(list, device, starts, owners);
}

void tap_table_free(struct tap_table *table)
{
    device_free(table->taps);
    device_free(table->starts);
}

void tap_table_launch(const struct tap_table *table, device_kernel_t *kernel,
                      const struct wavefield *wavefield, const device_buffer_t *buffer,
                      uint32_t offset)
{
    device_launch(kernel, table->groups, GROUP_SIZE,
                  ARGUMENTS(DEVICE_VALUE(table->groups), device_buffer_argument(table->starts),
                            device_buffer_argument(table->taps),
                            device_buffer_argument(wavefield->fields),
                            device_buffer_argument(buffer), DEVICE_VALUE(offset)),
                  wavefield->queue->stream);
}
