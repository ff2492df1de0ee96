/* For work that rank 0 does alone. */
#ifndef FDM_AGREEMENT_H
#define FDM_AGREEMENT_H

#include <mpi.h>
#include <stdbool.h>

/* Collective. The other ranks' `outcome` does not count. */
static inline bool as_rank_0_found(bool outcome)
{
    MPI_Bcast(&outcome, 1, MPI_C_BOOL, 0, MPI_COMM_WORLD);
    return outcome;
}

#endif
