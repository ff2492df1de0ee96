/* The way of programs written for Open MPI. They count on mpi-ext.h for every name here. */

#include <mpi-ext.h>
#include <stdio.h>

#if !OMPI_HAVE_MPI_EXT || !OMPI_HAVE_MPI_EXT_CUDA || !OMPI_HAVE_MPI_EXT_ROCM
#error "The queries are not announced"
#endif
#if !MPIX_CUDA_AWARE_SUPPORT || !defined(MPIX_ROCM_AWARE_SUPPORT) || MPIX_ROCM_AWARE_SUPPORT
#error "The library is for CUDA, and not for ROCm"
#endif
#ifdef OPEN_MPI
#error "Programs would take the ABI for Open MPI's"
#endif

int main(void)
{
    printf("cuda %d, rocm %d\n", MPIX_Query_cuda_support(), MPIX_Query_rocm_support());
    return 0;
}
