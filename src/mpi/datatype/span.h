/* From MPI's (buffer, count, datatype) to the memory that they describe. */

#ifndef MPI_DATATYPE_SPAN_H
#define MPI_DATATYPE_SPAN_H

#include "util/accel/accel.h"

#include <mpi.h>

struct MPIR_Datatype;

typedef struct {
    size_t size;       /* bytes of data */
    accel_data_t data; /* checked, if any of them are on a device */
    bool has_gaps;     /* these two are for host memory */
    char *start;
} MPIR_Accel_span_t;

/* `buf` is an address: any cl_mem has been translated. */
accel_status_t MPIR_Accel_span_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                  MPIR_Accel_span_t *span);

/* The same, but a driver's failure is put off until it is opened, since a peer may be waiting. */
accel_status_t MPIR_Accel_span_of_message(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                          MPIR_Accel_span_t *span);

/* The same for what an algorithm makes of a buffer that has been checked and waited for (see
 * published.h). Tags are ignored, and plain bytes may run from one allocation into the next. */
accel_status_t MPIR_Accel_span_of_piece(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                        MPIR_Accel_span_t *span);

/* Sets all of the data but its layout, from the first element. Of several kinds of memory, the
 * place is in the one that is least the host's. `type` is NULL for a builtin datatype. */
accel_status_t MPIR_Accel_locate_element(const void *buf, struct MPIR_Datatype *type,
                                         accel_data_t *data);

/* If the datatype is tagged, turns *buf from a cl_mem into an address. If the driver fails, that
 * is one which cannot be located. */
accel_status_t MPIR_Accel_translate(void **buf, MPI_Aint count, MPI_Datatype datatype);

/* An empty span is host memory. */
static inline bool MPIR_Accel_span_is_device(const MPIR_Accel_span_t *span)
{
    return span->data.place.backend != NULL;
}

#endif
