/* The arrays that hold boxes of cells. */
#ifndef BENCHMARKS_JACOBI_ARRAY_H
#define BENCHMARKS_JACOBI_ARRAY_H

#include "box.h"

/* In the order of a C array's indices: neighbours along X are neighbours in memory. */
enum {
    Z,
    Y,
    X,
    AXES
};

/* With one more layer on every side. */
static inline struct box box_padded(struct box box)
{
    for (int axis = 0; axis < AXES; axis++) {
        box.start[axis]--;
        box.size[axis] += 2;
    }
    return box;
}

/* Where a cell is in an array that holds the box. */
static inline size_t box_place(const struct box *array, int z, int y, int x)
{
    size_t row = (size_t) (z - array->start[Z]) * array->size[Y] + (y - array->start[Y]);
    return row * array->size[X] + (x - array->start[X]);
}

#endif
