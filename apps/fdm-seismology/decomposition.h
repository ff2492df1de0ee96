/* How the grid is divided among the ranks. */
#ifndef FDM_DECOMPOSITION_H
#define FDM_DECOMPOSITION_H

#include "model.h"

#include <mpi.h>

struct decomposition {
    int ranks[AXES];
    MPI_Comm comm;
    int neighbours[SIDES]; /* MPI_PROC_NULL where the grid ends */
    struct box block;      /* this rank's cells */
};

/*
 * Collective. `wanted` has the ranks along each axis, with 0 where any number will do. If nothing
 * fits, rank 0 says why.
 */
bool decomposition_open(struct decomposition *decomposition, const struct grid *grid,
                        const int *wanted);
void decomposition_close(struct decomposition *decomposition);

#endif
