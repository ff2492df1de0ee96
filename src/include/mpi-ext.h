/* The names by which programs written for Open MPI ask whether MPI takes device memory.
 *
 * A macro says what the library was built for. Whether this process can use it, which takes a
 * driver, is the answer of the query.
 */

#ifndef MPI_EXT_H_INCLUDED
#define MPI_EXT_H_INCLUDED

/* It declares MPIX_Query_cuda_support. */
#include <mpi.h>

#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 0

/* These say only that the queries are declared. */
#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_CUDA 1
#define OMPI_HAVE_MPI_EXT_ROCM 1

#define MPIX_Query_rocm_support MPIX_Query_hip_support

#endif
