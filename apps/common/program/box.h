/* Boxes of cells. Which axis is which is the program's choice. */
#ifndef APPS_PROGRAM_BOX_H
#define APPS_PROGRAM_BOX_H

#include <stdbool.h>
#include <stddef.h>

enum {
    BOX_AXES = 3,
    /* Side 2 * axis is at the low end of that axis, and the next at its high end. */
    SIDES = 2 * BOX_AXES
};

struct box {
    int start[BOX_AXES];
    int size[BOX_AXES];
};

size_t box_cells(struct box box);
bool box_contains(struct box box, const int *cell);
struct box box_overlap(struct box first, struct box second);

/* One of `count` slices along the axis, whose sizes differ by at most 1. */
struct box box_slice(struct box box, int axis, int index, int count);

/* The `depth` layers of cells just inside, or just outside, a side. */
struct box box_edge(struct box box, int side, int depth);
struct box box_beyond(struct box box, int side, int depth);

struct box box_without_edge(struct box box, int side, int depth);

#endif
