/* PyTorch and LAMMPS include mpi-ext.h only for Open MPI. What mpi.h defines then decides whether
 * they read a variable. */

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int variable_is_set(void)
{
    const char *value = getenv("MPICH_GPU_SUPPORT_ENABLED");

    return value && strcmp(value, "1") == 0;
}

int main(void)
{
    int pytorch = 0, lammps = 0;

#ifdef MPIX_CUDA_AWARE_SUPPORT
    pytorch = MPIX_Query_cuda_support() == 1;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
    pytorch = variable_is_set();
#endif
#if defined(MPICH) && !defined(MVAPICH2_VERSION) && !defined(OPEN_MPI)
    lammps = variable_is_set();
#endif
    printf("pytorch %d, lammps %d\n", pytorch, lammps);
    return 0;
}
