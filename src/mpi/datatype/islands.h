/* Where to look for device memory under a datatype.
 *
 * Host messages come this way too, so it takes one pass over the constructors' arguments and
 * builds no layout. Device addresses lie in large reservations, which leave a wide gap between
 * device bytes and host bytes on at least one side. So if a datatype has any, some island of its
 * bytes starts or ends in device memory.
 */

#ifndef MPI_DATATYPE_ISLANDS_H
#define MPI_DATATYPE_ISLANDS_H

#include "util/accel/accel.h"

struct MPIR_Datatype;

/* In order. Each starts and ends with a byte of data. */
typedef struct {
    size_t count;
    layout_bounds_t *bounds;
} islands_t;

/* Whether it was built with byte displacements, which may lead into other allocations. */
bool MPIR_Accel_may_scatter(const struct MPIR_Datatype *type);

/* Of one element, which must not be empty. A type that cannot scatter has one, put in `only`. */
islands_t MPIR_Accel_islands_of(struct MPIR_Datatype *type, layout_bounds_t *only);

#endif
