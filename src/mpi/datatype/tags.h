/* The datatype attributes of mpi_accel.h. */

#ifndef MPI_DATATYPE_TAGS_H
#define MPI_DATATYPE_TAGS_H

#include "util/accel/accel.h"

struct MPIR_Datatype;

typedef struct {
    bool is_cl_mem;
    intptr_t cl_offset;
    accel_queue_t queues[ACCEL_API_COUNT];
} MPIR_Accel_tags_t;

int MPIR_Accel_tags_init(void);
void MPIR_Accel_tags_finalize(void);

/* `type` is NULL for a predefined datatype. */
MPIR_Accel_tags_t MPIR_Accel_tags_of(const struct MPIR_Datatype *type);

#endif
