/* From MPI's (buffer, count, datatype) to the memory that they describe. */

#ifndef MPI_DATATYPE_SPAN_H
#define MPI_DATATYPE_SPAN_H

#include "util/accel/accel.h"

#include <mpi.h>

typedef struct {
    char *start;         /* the first byte of data */
    size_t size;         /* bytes of data */
    bool has_gaps;       /* never true for device memory */
    accel_place_t place; /* of start, checked; an empty span counts as host memory */
} MPIR_Accel_span_t;

/* `buf` is an address: the bindings have translated any cl_mem. */
accel_status_t MPIR_Accel_span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                  MPIR_Accel_span_t *span);

#endif
