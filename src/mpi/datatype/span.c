#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/islands.h"
#include "mpi/datatype/span.h"
#include "mpi/datatype/tags.h"
#include "mpi/datatype/type_layout.h"
#include "util/accel/published.h"

/* From host memory, through what the host can use too, to what only a device can. */
static int remoteness(const accel_place_t *place)
{
    return !place->backend ? 0 : place->is_host ? 1 : place->is_shared ? 2 : 3;
}

enum {
    MOST_REMOTE = 3
};

static accel_status_t probe(uintptr_t address, accel_data_t *data)
{
    accel_place_t place;

    if (remoteness(&data->place) == MOST_REMOTE)
        return ACCEL_OK;

    accel_status_t status = accel_locate_for(data, (const void *) address, &place);
    if (status == ACCEL_OK && remoteness(&place) > remoteness(&data->place))
        data->place = place;
    return status;
}

static accel_status_t probe_blocks(const void *buf, MPI_Datatype datatype, accel_data_t *data)
{
    accel_status_t status = ACCEL_OK;
    layout_t layout;

    /* A type that has no layout still works on the host. */
    if (MPIR_Accel_layout_of(buf, 1, datatype, &layout) != ACCEL_OK)
        return ACCEL_OK;
    for (uint64_t first = 0, blocks = 0;
         first < layout.size && blocks < ACCEL_FEW_BLOCKS && status == ACCEL_OK; blocks++) {
        const layout_rect_t rect = layout_rect_at(&layout, first, layout.size - first);

        status = probe(rect.offset, data);
        first += rect.width;
    }
    return status;
}

static accel_status_t locate_element(const void *buf, MPIR_Datatype *type, bool is_piece,
                                     accel_data_t *data)
{
    data->place.backend = NULL;
    data->is_piece = is_piece;
    data->may_scatter = data->is_awaited = data->is_lost = false;
    memset(data->queues, 0, sizeof(data->queues));
    if (!type)
        return accel_locate_for(data, buf, &data->place);
    if (type->size == 0)
        return ACCEL_OK;

    const MPIR_Accel_tags_t tags = MPIR_Accel_tags_of(is_piece ? NULL : type);
    const bool may_scatter = MPIR_Accel_may_scatter(type);

    memcpy(data->queues, tags.queues, sizeof(tags.queues));
    /* An array's last byte would tell only that it starts before its allocation. */
    if (type->true_lb >= 0 && !may_scatter)
        return accel_locate_for(data, (const char *) buf + type->true_lb, &data->place);

    layout_bounds_t only;
    const islands_t islands = MPIR_Accel_islands_of(type, &only);
    accel_status_t status = ACCEL_OK;

    data->may_scatter = may_scatter && !tags.is_cl_mem;
    for (size_t i = 0; i < islands.count && status == ACCEL_OK; i++) {
        status = probe((uintptr_t) buf + islands.bounds[i].low, data);
        if (status == ACCEL_OK)
            status = probe((uintptr_t) buf + islands.bounds[i].high - 1, data);
    }
    if (status == ACCEL_OK && data->may_scatter && remoteness(&data->place) < MOST_REMOTE &&
        accel_may_be_on_heap(data->queues))
        status = probe_blocks(buf, type->handle, data);
    return status;
}

accel_status_t MPIR_Accel_locate_element(const void *buf, MPIR_Datatype *type, accel_data_t *data)
{
    return locate_element(buf, type, false, data);
}

static accel_status_t span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype, bool is_piece,
                              MPIR_Accel_span_t *span)
{
    MPIR_Datatype *type = type_object(datatype);
    accel_data_t *data = &span->data;

    data->place.backend = NULL;
    /* MPICH takes MPI_DATATYPE_NULL with a count of 0. */
    if (!type && !HANDLE_IS_BUILTIN(datatype) && count != 0)
        return accel_fail(ACCEL_ERR_ARGUMENT, "the datatype is invalid");
    span->start = (char *) ((uintptr_t) buf + (type ? (uintptr_t) type->true_lb : 0));
    span->has_gaps = type && !type->is_contig;
    if (__builtin_mul_overflow(count, type_size(datatype), &span->size))
        span->size = SIZE_MAX;
    if (span->size == 0)
        return ACCEL_OK;

    accel_status_t status = locate_element(buf, type, is_piece, data);
    /* Host memory too, so that a receiver does not trust what a failed queue was to write. */
    if (accel_posting.cause)
        return accel_data_lose(data, span->start, ACCEL_ERR_TRANSFER);
    if (status != ACCEL_OK || !data->place.backend)
        return status;
    if (span->size > PTRDIFF_MAX)
        return accel_fail(ACCEL_ERR_BUFFER, "%jd elements run past the end of any allocation",
                          (intmax_t) count);

    data->may_scatter |= is_piece;
    status = MPIR_Accel_layout_of(buf, count, datatype, &data->layout);
    return status == ACCEL_OK ? accel_data_check(data) : status;
}

accel_status_t MPIR_Accel_span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                  MPIR_Accel_span_t *span)
{
    return span_of(buf, count, datatype, false, span);
}

accel_status_t MPIR_Accel_span_of_message(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                          MPIR_Accel_span_t *span)
{
    accel_status_t status = span_of(buf, count, datatype, false, span);

    return accel_data_lose(&span->data, span->start, status);
}

accel_status_t MPIR_Accel_span_of_piece(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                        MPIR_Accel_span_t *span)
{
    accel_status_t status = span_of(buf, count, datatype, true, span);

    return accel_data_lose(&span->data, span->start, status);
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
    if (status == ACCEL_ERR_TRANSFER) {
        *buf = (void *) (accel_opencl_lost_address() - type_object(datatype)->true_lb);
        return ACCEL_OK;
    }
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
