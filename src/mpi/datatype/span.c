#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/span.h"
#include "mpi/datatype/tags.h"
#include "mpi/datatype/type_layout.h"

/* Finds device memory if the first element has any; or else pinned memory, if a queue is named. */
static accel_status_t locate_element(const void *buf, MPIR_Datatype *type, accel_data_t *data)
{
    const int64_t ends[] = {type->true_lb, type->true_ub - 1};
    size_t count = type->is_contig ? 1 : 2;
    const int64_t *probes =
        MPIR_Accel_may_scatter(type) ? MPIR_Accel_probes_of(type, &count) : NULL;
    accel_place_t place;

    for (size_t i = 0; i < count; i++) {
        const void *address = (const void *) ((uintptr_t) buf + (probes ? probes : ends)[i]);
        accel_status_t status = accel_locate_with(data->queues, address, &place);

        if (status != ACCEL_OK)
            return status;
        if (place.backend)
            data->place = place;
        if (place.backend && !place.is_host)
            break;
    }
    return ACCEL_OK;
}

accel_status_t MPIR_Accel_span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                  MPIR_Accel_span_t *span)
{
    MPIR_Datatype *type = type_object(datatype);
    const MPIR_Accel_tags_t tags = MPIR_Accel_tags_of(type);
    accel_data_t *data = &span->data;

    data->place.backend = NULL;
    if (!type && !HANDLE_IS_BUILTIN(datatype))
        return accel_fail(ACCEL_ERR_ARGUMENT, "the datatype is invalid");
    span->start = (char *) ((uintptr_t) buf + (type ? (uintptr_t) type->true_lb : 0));
    span->has_gaps = type && !type->is_contig;
    if (__builtin_mul_overflow(count, type_size(datatype), &span->size))
        span->size = SIZE_MAX;
    if (span->size == 0)
        return ACCEL_OK;

    memcpy(data->queues, tags.queues, sizeof(tags.queues));
    accel_status_t status =
        type ? locate_element(buf, type, data) : accel_locate(buf, &data->place);
    if (status != ACCEL_OK || !data->place.backend)
        return status;
    if (span->size > PTRDIFF_MAX)
        return accel_fail(ACCEL_ERR_BUFFER, "%jd elements run past the end of any allocation",
                          (intmax_t) count);

    data->may_scatter = !tags.is_cl_mem && MPIR_Accel_may_scatter(type);
    status = MPIR_Accel_layout_of(buf, count, datatype, &data->layout);
    return status == ACCEL_OK ? accel_data_check(data) : status;
}

accel_status_t MPIR_Accel_translate(void **buf, MPI_Aint count, MPI_Datatype datatype)
{
    const MPIR_Accel_tags_t tags = MPIR_Accel_tags_of(type_object(datatype));
    layout_t element;
    void *start;
    size_t size;

    if (!tags.is_cl_mem || count == 0 || type_size(datatype) == 0)
        return ACCEL_OK;

    accel_status_t status = accel_opencl_address(*buf, &start, &size);
    if (status == ACCEL_OK)
        status = MPIR_Accel_layout_of((void *) tags.cl_offset, 1, datatype, &element);
    if (status != ACCEL_OK)
        return status;

    /* Beyond the buffer lie addresses that would be taken for other memory. */
    int64_t first = layout_bounds(&element).low;
    if (first < 0 || (size_t) first > size)
        return accel_fail(ACCEL_ERR_BUFFER,
                          "offset %jd is before the start or past the end of the cl_mem, "
                          "which has %zu bytes",
                          (intmax_t) first, size);
    *buf = (void *) ((uintptr_t) start + (uintptr_t) tags.cl_offset);
    return ACCEL_OK;
}
