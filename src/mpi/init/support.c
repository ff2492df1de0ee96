/* Telling programs what is supported. */

#include "mpiimpl.h"

#include "mpi/init/environment.h"
#include "mpi/init/mpir_accel_kinds.h"
#include "mpi_accel.h"
#include "util/accel/accel.h"

/* A program looks for exactly the words that it asked for, so each restrictor is spelt out. */
#define HOST_KINDS "mpi,mpi:alloc_mem,mpi:win_allocate,mpi:win_allocate_shared,system"
#define DEVICE_KINDS "cuda,cuda:device,cuda:host,cuda:managed,opencl,opencl:buffer"

/* Host programs read info objects too, so this looks for no driver. */
const char *MPIR_Accel_memory_kinds(void)
{
    return accel_is_enabled() ? HOST_KINDS "," DEVICE_KINDS : HOST_KINDS;
}

/* Programs ask before MPI_Init too. */
static bool is_enabled(void)
{
    bool enabled;

    if (MPIR_Errutil_is_initialized())
        return accel_is_enabled();
    return MPIR_Accel_read_enabled(&enabled) == ACCEL_OK && enabled;
}

bool MPIR_Accel_query_support(int gpu_type, int *is_supported)
{
    *is_supported = 0;
    if (gpu_type != MPIX_GPU_SUPPORT_CUDA && gpu_type != MPIX_GPU_SUPPORT_OPENCL)
        return false;
    *is_supported =
        is_enabled() &&
        accel_is_supported(gpu_type == MPIX_GPU_SUPPORT_CUDA ? ACCEL_API_CUDA : ACCEL_API_OPENCL);
    return true;
}

MPICH_API_PUBLIC int PMPIX_Query_opencl_support(void)
{
    int is_supported;

    MPIR_Accel_query_support(MPIX_GPU_SUPPORT_OPENCL, &is_supported);
    return is_supported;
}

MPICH_API_PUBLIC int MPIX_Query_opencl_support(void)
    __attribute__((weak, alias("PMPIX_Query_opencl_support")));
