#include "box.h"

#include <sys/param.h>

size_t box_cells(struct box box)
{
    return (size_t) box.size[0] * box.size[1] * box.size[2];
}

bool box_contains(struct box box, const int *cell)
{
    for (int axis = 0; axis < BOX_AXES; axis++) {
        if (cell[axis] < box.start[axis] || cell[axis] >= box.start[axis] + box.size[axis])
            return false;
    }
    return true;
}

struct box box_overlap(struct box first, struct box second)
{
    struct box both;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        int end = MIN(first.start[axis] + first.size[axis], second.start[axis] + second.size[axis]);
        both.start[axis] = MAX(first.start[axis], second.start[axis]);
        both.size[axis] = MAX(end - both.start[axis], 0);
    }
    return both;
}

struct box box_slice(struct box box, int axis, int index, int count)
{
    long long size = box.size[axis];
    int first = (int) (size * index / count);
    int end = (int) (size * (index + 1) / count);
    box.start[axis] += first;
    box.size[axis] = end - first;
    return box;
}

struct box box_edge(struct box box, int side, int depth)
{
    int axis = side / 2;
    if (side % 2)
        box.start[axis] += box.size[axis] - depth;
    box.size[axis] = depth;
    return box;
}

struct box box_beyond(struct box box, int side, int depth)
{
    box = box_edge(box, side, depth);
    box.start[side / 2] += side % 2 ? depth : -depth;
    return box;
}

struct box box_without_edge(struct box box, int side, int depth)
{
    int axis = side / 2;
    if (side % 2 == 0)
        box.start[axis] += depth;
    box.size[axis] -= depth;
    return box;
}
