/* GROMACS's way: mpi-ext.h wherever that compiles, and the query alone, also without MPI_Init. */

#include <mpi.h>

#include <mpi-ext.h>
#include <stdio.h>

int main(void)
{
    printf("cuda %d, hip %d, ze %d\n", MPIX_Query_cuda_support(), MPIX_Query_hip_support(),
           MPIX_Query_ze_support());
    return 0;
}
