/* A point between the cells is a weighted sum of the 6 x 6 x 6 values of a field around it. */
#ifndef FDM_TAPS_H
#define FDM_TAPS_H

#include "wavefield.h"

enum {
    POINT_WIDTH = 6,
    POINT_CELLS = POINT_WIDTH * POINT_WIDTH * POINT_WIDTH
};

struct weighted_cell {
    int cell[AXES];
    double weight;
};

enum stagger field_stagger(int field, int axis);

/* Those of the point's cells that are in `block` and have any weight. Returns how many. */
int point_cells(const struct grid *grid, struct box block, int field, const double *position,
                struct weighted_cell *cells);

/* It starts zeroed. */
struct tap_list {
    struct tap *taps;
    uint32_t count, capacity;
};

void tap_list_add(struct tap_list *list, const struct wavefield *wavefield, int field,
                  const int *cell, double weight, int owner);

/* Taps on the device, in groups that one work item each goes through. */
struct tap_table {
    uint32_t groups;
    device_buffer_t *starts, *taps;
};

/* Both use up the list. A group is the taps of one place, or of one owner if they are in order. */
struct tap_table tap_table_by_place(struct tap_list *list, device_t *device);
struct tap_table tap_table_by_owner(struct tap_list *list, device_t *device, int owners);
void tap_table_free(struct tap_table *table);

/* For the kernels that take a table, the fields, and then a buffer with an offset into it. */
void tap_table_launch(const struct tap_table *table, device_kernel_t *kernel,
                      const struct wavefield *wavefield, const device_buffer_t *buffer,
                      uint32_t offset);

#endif
