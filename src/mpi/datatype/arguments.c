/* The hooks through which the bindings show us their buffer arguments. */

#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/span.h"
#include "mpi/errhan/error_code.h"
#include "mpi/pt2pt/mpir_accel_pt2pt.h"

bool MPIR_Accel_call_blocks;

static int admit(const void *buf, MPI_Aint count, MPI_Datatype datatype, int peer, void **address,
                 bool may_be_lost)
{
    MPIR_Datatype *type = derived_type(datatype);
    MPIR_Accel_span_t span;

    *address = (void *) buf;
    if (count <= 0 || peer == MPI_PROC_NULL ||
        (type ? type->size == 0 || !type->is_committed : !HANDLE_IS_BUILTIN(datatype)))
        return MPI_SUCCESS;

    accel_status_t status = MPIR_Accel_translate(address, count, datatype);
    if (status == ACCEL_OK)
        status = may_be_lost ? MPIR_Accel_span_of_message(*address, count, datatype, &span)
                             : MPIR_Accel_span_of(*address, count, datatype, &span);
    return MPIR_Accel_error_code(status);
}

int MPIR_Accel_admit(const void *buf, MPI_Aint count, MPI_Datatype datatype, int peer,
                     void **address)
{
    return admit(buf, count, datatype, peer, address, true);
}

int MPIR_Accel_admit_for_good(const void *buf, MPI_Aint count, MPI_Datatype datatype, int peer,
                              void **address)
{
    return admit(buf, count, datatype, peer, address, false);
}

int MPIR_Accel_refuse(const char *call, const void *buf)
{
    accel_place_t place;
    accel_status_t status = accel_locate(buf, &place);

    if (status == ACCEL_OK && place.backend && !place.is_host)
        status = accel_fail(ACCEL_ERR_UNSUPPORTED,
                            "%s takes only host memory, and was given device memory", call);
    return MPIR_Accel_error_code(status);
}
