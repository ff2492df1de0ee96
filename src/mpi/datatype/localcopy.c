/* MPIR_Localcopy when either side is device memory, and buffers that wait for one. */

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

void *MPIR_Accel_hold(const void *buf, MPI_Aint count, MPI_Datatype datatype)
{
    MPIR_Accel_span_t span;

    if (!MPIR_Accel_in_play() || MPIR_Accel_span_of(buf, count, datatype, &span) != ACCEL_OK ||
        !MPIR_Accel_span_is_device(&span))
        return NULL;

    accel_buffer_t *buffer = accel_malloc(sizeof(*buffer));
    accel_buffer_open(&span.data, buffer);
    return buffer;
}

void MPIR_Accel_await_hold(void *hold)
{
    if (hold)
        accel_buffer_wait_ready(hold);
}

void MPIR_Accel_end_hold(void *hold)
{
    if (hold)
        accel_buffer_close(hold);
    free(hold);
}
