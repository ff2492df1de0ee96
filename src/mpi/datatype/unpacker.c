#include "mpiimpl.h"

#include "mpi/datatype/unpacker.h"

static accel_status_t mismatch(void)
{
    return accel_fail(ACCEL_ERR_MISMATCH,
                      "the message ends inside an element of the receiver's datatype");
}

void MPIR_Accel_unpacker_init(MPIR_Accel_unpacker_t *unpacker, void *buf, MPI_Aint count,
                              MPI_Datatype datatype)
{
    unpacker->buf = buf;
    unpacker->count = count;
    unpacker->datatype = datatype;
    unpacker->unpacked = 0;
    unpacker->carried = 0;
}

/* Returns how many bytes made whole elements. */
static size_t unpack_whole(MPIR_Accel_unpacker_t *unpacker, const char *data, size_t size)
{
    MPI_Aint taken = 0;

    MPIR_Typerep_unpack(data, size, unpacker->buf, unpacker->count, unpacker->datatype,
                        unpacker->unpacked, &taken);
    unpacker->unpacked += taken;
    return taken;
}

accel_status_t MPIR_Accel_unpacker_feed(MPIR_Accel_unpacker_t *unpacker, const char *data,
                                        size_t size)
{
    size_t carried = unpacker->carried;

    if (carried > 0) {
        size_t borrowed = MPL_MIN(size, sizeof(unpacker->carry) - carried);

        memcpy(unpacker->carry + carried, data, borrowed);
        size_t taken = unpack_whole(unpacker, unpacker->carry, carried + borrowed);
        if (taken == 0 && borrowed == size) {
            unpacker->carried += size;
            return ACCEL_OK;
        }
        if (taken < carried)
            return mismatch();
        data += taken - carried;
        size -= taken - carried;
    }

    size_t left = size - unpack_whole(unpacker, data, size);
    if (left > sizeof(unpacker->carry))
        return mismatch();
    memcpy(unpacker->carry, data + size - left, left);
    unpacker->carried = left;
    return ACCEL_OK;
}

accel_status_t MPIR_Accel_unpacker_end(const MPIR_Accel_unpacker_t *unpacker)
{
    return unpacker->carried == 0 ? ACCEL_OK : mismatch();
}
