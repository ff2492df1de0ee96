/* A datatype's layout, which is worked out at first use and kept with the type. */

#ifndef MPI_DATATYPE_TYPE_LAYOUT_H
#define MPI_DATATYPE_TYPE_LAYOUT_H

#include "util/layout/layout.h"
#include "util/status.h"

#include <mpi.h>

struct MPIR_Datatype;

/* Of `count` elements at `buf`, borrowed from the datatype. */
accel_status_t MPIR_Accel_layout_of(const void *buf, MPI_Aint count, MPI_Datatype datatype,
                                    layout_t *layout);

/* Whether it was built with byte displacements, which may lead into other allocations. */
bool MPIR_Accel_may_scatter(const struct MPIR_Datatype *type);

/* accel_probes of one element, which must not be empty; NULL if there is no layout. */
const int64_t *MPIR_Accel_probes_of(struct MPIR_Datatype *type, size_t *count);

#endif
