/* MPI_Pack, MPI_Unpack and their external forms. */

#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/external32.h"
#include "mpi/datatype/lock.h"
#include "mpi/errhan/error_code.h"

typedef MPIR_Accel_side_t side_t;

static accel_status_t locate(side_t *typed, side_t *packed)
{
    accel_status_t status = MPIR_Accel_translate(&typed->buf, typed->count, typed->datatype);

    return status == ACCEL_OK ? MPIR_Accel_sides_locate(typed, packed) : status;
}

static MPI_Aint room_left(MPI_Aint packed_size, MPI_Aint position)
{
    return position < 0 ? 0 : packed_size - position;
}

static accel_status_t check_room(MPI_Aint size, MPI_Aint room)
{
    if (size <= room)
        return ACCEL_OK;
    return accel_fail(ACCEL_ERR_ARGUMENT,
                      "the data takes %jd bytes, but the packed buffer has %jd left",
                      (intmax_t) size, (intmax_t) room);
}

static MPI_Aint total(MPI_Aint count, MPI_Aint element_size)
{
    MPI_Aint size;

    return __builtin_mul_overflow(count, element_size, &size) ? MPIR_AINT_MAX : size;
}

static int copy(bool packs, const void *buf, MPI_Aint count, MPI_Datatype datatype,
                const void *packed_buf, MPI_Aint packed_size, MPI_Aint *position)
{
    MPI_Aint size = total(count, type_size(datatype));
    MPI_Aint room = room_left(packed_size, *position);
    side_t typed, packed;

    MPIR_Accel_side_init(&typed, buf, count, datatype);
    /* Without room, its first byte will do to tell the kind of memory. */
    if (size <= room)
        MPIR_Accel_side_init(&packed, (const char *) packed_buf + *position, size, MPI_BYTE);
    else
        MPIR_Accel_side_init(&packed, packed_buf, size > 0, MPI_BYTE);

    accel_status_t status = locate(&typed, &packed);
    if (status == ACCEL_OK && MPIR_Accel_sides_are_host(&typed, &packed))
        return MPIR_ACCEL_DECLINED;
    if (status == ACCEL_OK)
        status = check_room(size, room);
    if (status == ACCEL_OK)
        status =
            packs ? MPIR_Accel_sides_copy(&typed, &packed) : MPIR_Accel_sides_copy(&packed, &typed);
    if (status == ACCEL_OK)
        *position += size;
    return MPIR_Accel_error_code(status);
}

int MPIR_Accel_pack(const void *inbuf, MPI_Aint incount, MPI_Datatype datatype, void *outbuf,
                    MPI_Aint outsize, MPI_Aint *position)
{
    bool is_locked = lock_unless_held();
    int outcome = copy(true, inbuf, incount, datatype, outbuf, outsize, position);
    unlock_if_taken(is_locked);
    return outcome;
}

int MPIR_Accel_unpack(const void *inbuf, MPI_Aint insize, MPI_Aint *position, void *outbuf,
                      MPI_Aint outcount, MPI_Datatype datatype)
{
    return copy(false, outbuf, outcount, datatype, inbuf, insize, position);
}

static int convert(bool packs, const void *buf, MPI_Aint count, MPI_Datatype datatype,
                   const void *packed_buf, MPI_Aint packed_size, MPI_Aint *position)
{
    MPI_Aint size = total(count, MPIR_Accel_external_size(datatype));
    side_t typed, packed;

    if (size == 0)
        return MPI_SUCCESS;
    MPIR_Accel_side_init(&typed, buf, count, datatype);
    MPIR_Accel_side_init(&packed, (const char *) packed_buf + *position, size, MPI_BYTE);

    accel_status_t status = check_room(size, room_left(packed_size, *position));
    if (status == ACCEL_OK)
        status = locate(&typed, &packed);
    if (status == ACCEL_OK && packs)
        status = MPIR_Accel_sides_use(&typed, &packed, typed.span.size, MPIR_Accel_to_external32);
    else if (status == ACCEL_OK)
        status = MPIR_Accel_sides_use(&packed, &typed, typed.span.size, MPIR_Accel_from_external32);
    if (status == ACCEL_OK)
        *position += size;
    return MPIR_Accel_error_code(status);
}

int MPIR_Accel_pack_external(const void *inbuf, MPI_Aint incount, MPI_Datatype datatype,
                             void *outbuf, MPI_Aint outsize, MPI_Aint *position)
{
    return convert(true, inbuf, incount, datatype, outbuf, outsize, position);
}

int MPIR_Accel_unpack_external(const void *inbuf, MPI_Aint insize, MPI_Aint *position, void *outbuf,
                               MPI_Aint outcount, MPI_Datatype datatype)
{
    return convert(false, outbuf, outcount, datatype, inbuf, insize, position);
}
