/* MPIX_Accel_cl_attach and MPIX_Accel_cl_detach. */

#include "mpiimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpi_accel.h"
#include "util/accel/accel.h"

/* Neither call has a communicator, so errors go to the default handler. */
static int leave(const char *call, accel_status_t status)
{
    int mpi_errno = MPIR_Accel_error_code(status);

    if (mpi_errno != MPI_SUCCESS)
        mpi_errno = MPIR_Err_return_comm(NULL, call, mpi_errno);
    MPID_THREAD_CS_EXIT(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    return mpi_errno;
}

MPICH_API_PUBLIC int PMPIX_Accel_cl_attach(struct _cl_mem *mem, void **ptr)
{
    MPIR_ERRTEST_INITIALIZED_ORDIE();
    MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    return leave("MPIX_Accel_cl_attach",
                 ptr ? accel_opencl_attach(mem, ptr)
                     : accel_fail(ACCEL_ERR_ARGUMENT, "the pointer for the result is null"));
}

/* Unlike attaching, this works after MPI_Finalize, where destructors often run. */
MPICH_API_PUBLIC int PMPIX_Accel_cl_detach(void *ptr)
{
    if (!MPIR_Errutil_is_initialized())
        return accel_opencl_detach(ptr) == ACCEL_OK ? MPI_SUCCESS : MPI_ERR_ARG;
    MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    return leave("MPIX_Accel_cl_detach", accel_opencl_detach(ptr));
}

MPICH_API_PUBLIC int MPIX_Accel_cl_attach(struct _cl_mem *mem, void **ptr)
    __attribute__((weak, alias("PMPIX_Accel_cl_attach")));
MPICH_API_PUBLIC int MPIX_Accel_cl_detach(void *ptr)
    __attribute__((weak, alias("PMPIX_Accel_cl_detach")));
