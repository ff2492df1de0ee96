/* MPIR_Localcopy when either side is device memory. */

#include "mpiimpl.h"

#include "mpi/datatype/side.h"
#include "mpi/errhan/error_code.h"

int MPIR_Accel_localcopy(const void *sendbuf, MPI_Aint sendcount, MPI_Datatype sendtype,
                         void *recvbuf, MPI_Aint recvcount, MPI_Datatype recvtype, int truncation)
{
    MPIR_Accel_side_t from, to;

    MPIR_Accel_side_init(&from, sendbuf, sendcount, sendtype);
    MPIR_Accel_side_init(&to, recvbuf, recvcount, recvtype);

    accel_status_t status = MPIR_Accel_sides_locate(&from, &to);
    if (status == ACCEL_OK && MPIR_Accel_sides_are_host(&from, &to))
        return MPIR_ACCEL_DECLINED;
    if (status == ACCEL_OK)
        status = MPIR_Accel_sides_copy(&from, &to);
    return status == ACCEL_OK ? truncation : MPIR_Accel_error_code(status);
}
