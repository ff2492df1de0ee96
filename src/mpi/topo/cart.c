/* Every process works the whole layout out for itself, since MPI_Cart_map is not collective. */

#include "mpiimpl.h"

#include "mpi/spawn/mpir_accel_spawn.h"
#include "mpi/topo/mpir_accel_topo.h"
#include "util/status.h"
#include "util/topo/grid.h"

int MPIR_Accel_cart_rank(MPIR_Comm *comm, int ndims, const int dims[], const int periods[])
{
    int count = 1;

    /* MPICH lets such arguments through. */
    for (int d = 0; d < ndims; d++) {
        if (dims[d] <= 0 || __builtin_mul_overflow(count, dims[d], &count))
            return comm->rank;
    }
    if (comm->comm_kind != MPIR_COMM_KIND__INTRACOMM || MPIR_Accel_spans_jobs(comm))
        return comm->rank;

    int *nodes = accel_malloc(count * sizeof(*nodes)),
        *cells = accel_malloc(count * sizeof(*cells));
    for (int rank = 0; rank < count; rank++)
        MPID_Get_node_id(comm, rank, &nodes[rank]);
    accel_grid_map(ndims, dims, periods, nodes, cells);

    const int cell = cells[comm->rank];
    free(cells);
    free(nodes);
    return cell;
}
