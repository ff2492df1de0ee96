#include "decomposition.h"

#include "arguments.h"

#include <math.h>
#include <string.h>

/* A block must fill its neighbour's halo, and the top one hold all that the surface reads. */
static int most_ranks(const struct grid *grid, int axis)
{
    return grid->cells.size[axis] / (axis == Z && grid->has_free_surface ? SURFACE_COLUMNS : HALO);
}

/* The area of the cuts. One across X counts double, since its halo is in pieces of two floats. */
static double cost_of(const struct grid *grid, const int *ranks, const int *wanted)
{
    double cost = 0;
    for (int axis = 0; axis < AXES; axis++) {
        if (ranks[axis] > most_ranks(grid, axis) || (wanted[axis] && ranks[axis] != wanted[axis]))
            return INFINITY;
        cost += (axis == X ? 2.0 : 1.0) * (ranks[axis] - 1) / grid->cells.size[axis];
    }
    return cost;
}

static bool choose_ranks(const struct grid *grid, int count, const int *wanted, int *best)
{
    double least = INFINITY;
    for (int x = 1; x <= count; x++) {
        for (int y = 1; count % x == 0 && y <= count / x; y++) {
            const int ranks[AXES] = {x, y, count / x / y};
            double cost = count / x % y == 0 ? cost_of(grid, ranks, wanted) : INFINITY;
            if (cost < least) {
                least = cost;
                memcpy(best, ranks, sizeof(ranks));
            }
        }
    }
    return least < INFINITY;
}

bool decomposition_open(struct decomposition *decomposition, const struct grid *grid,
                        const int *wanted)
{
    const int *size = grid->cells.size;
    int count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    if (!choose_ranks(grid, count, wanted, decomposition->ranks))
        return reject(
            "%d ranks cannot be arranged as asked: a grid of %dx%dx%d cells takes at most "
            "%dx%dx%d",
            count, size[X], size[Y], size[Z], most_ranks(grid, X), most_ranks(grid, Y),
            most_ranks(grid, Z));

    /* The library may reorder the ranks, to keep neighbours on one node. */
    const int periodic[AXES] = {false, false, false};
    int coordinates[AXES];
    int rank = 0;
    MPI_Cart_create(MPI_COMM_WORLD, AXES, decomposition->ranks, periodic, true,
                    &decomposition->comm);
    MPI_Comm_rank(decomposition->comm, &rank);
    MPI_Cart_coords(decomposition->comm, rank, AXES, coordinates);

    decomposition->block = grid->cells;
    for (int axis = 0; axis < AXES; axis++) {
        decomposition->block =
            box_slice(decomposition->block, axis, coordinates[axis], decomposition->ranks[axis]);
        MPI_Cart_shift(decomposition->comm, axis, 1, &decomposition->neighbours[2 * axis],
                       &decomposition->neighbours[2 * axis + 1]);
    }
    return true;
}

void decomposition_close(struct decomposition *decomposition)
{
    MPI_Comm_free(&decomposition->comm);
}
