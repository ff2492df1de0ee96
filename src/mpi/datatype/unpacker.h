/* Unpacks a stream of bytes, cut anywhere, into a host buffer that has gaps.
 * MPICH's engine stops at the last whole basic element; this carries the rest over. */

#ifndef MPI_DATATYPE_UNPACKER_H
#define MPI_DATATYPE_UNPACKER_H

#include "util/status.h"

#include <mpi.h>

typedef struct {
    void *buf;
    MPI_Aint count;
    MPI_Datatype datatype;
    size_t unpacked;
    size_t carried;
    char carry[128]; /* twice the largest basic element, and more */
} MPIR_Accel_unpacker_t;

void MPIR_Accel_unpacker_init(MPIR_Accel_unpacker_t *unpacker, void *buf, MPI_Aint count,
                              MPI_Datatype datatype);

/* All the calls together must give no more than the buffer holds. */
accel_status_t MPIR_Accel_unpacker_feed(MPIR_Accel_unpacker_t *unpacker, const char *data,
                                        size_t size);

/* Fails if the stream ended inside an element. */
accel_status_t MPIR_Accel_unpacker_end(const MPIR_Accel_unpacker_t *unpacker);

#endif
