#include "mpiimpl.h"

#include "mpi/datatype/span.h"
#include "mpi/datatype/tags.h"

/* With absolute addresses, one datatype can start on the host and end on a device. */
static accel_status_t locate_either_end(const MPIR_Datatype *type, const void *buf,
                                        MPIR_Accel_span_t *span)
{
    accel_status_t status = accel_locate(span->start, &span->place);

    if (status != ACCEL_OK || span->place.backend || buf != MPI_BOTTOM || !type || type->is_contig)
        return status;
    return accel_locate((const void *) (type->true_ub - 1), &span->place);
}

accel_status_t MPIR_Accel_span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                  MPIR_Accel_span_t *span)
{
    MPIR_Datatype *type = NULL;
    MPI_Aint element_size = MPIR_Datatype_get_basic_size(datatype);

    span->start = (char *) buf;
    span->has_gaps = false;
    span->place.backend = NULL;
    if (!HANDLE_IS_BUILTIN(datatype)) {
        MPIR_Datatype_get_ptr(datatype, type);
        if (!type)
            return accel_fail(ACCEL_ERR_ARGUMENT, "the datatype is invalid");
        element_size = type->size;
        span->start = (char *) ((uintptr_t) buf + (uintptr_t) type->true_lb);
        span->has_gaps = !type->is_contig;
    }
    if (__builtin_mul_overflow(count, element_size, &span->size))
        span->size = SIZE_MAX;
    if (span->size == 0)
        return ACCEL_OK;

    const MPIR_Accel_tags_t tags = MPIR_Accel_tags_of(type);
    accel_status_t status = locate_either_end(type, buf, span);
    for (accel_api_t api = 0; api < ACCEL_API_COUNT; api++) {
        if (status == ACCEL_OK && !span->place.backend && tags.queues[api].is_set)
            status = accel_locate_shared(api, span->start, &span->place);
    }
    if (status != ACCEL_OK || !span->place.backend)
        return status;
    if (span->has_gaps)
        return accel_fail(ACCEL_ERR_UNSUPPORTED,
                          "the datatype is not contiguous, as device memory needs it to be");
    return accel_place_check(&span->place, span->size, tags.queues[span->place.api]);
}
