/* Predefined operations on the elements of an accumulate operation. */

#ifndef MPI_RMA_ELEMENTS_H
#define MPI_RMA_ELEMENTS_H

#include "util/status.h"

#include <mpi.h>
#include <stdbool.h>

/* The one predefined datatype that a datatype is made of, or MPI_DATATYPE_NULL. */
MPI_Datatype MPIR_Accel_element_of(MPI_Datatype datatype);

/* True of some pairs of a value and an index. */
bool MPIR_Accel_element_has_gaps(MPI_Datatype element);

/* Whether both are predefined, whatever their bits, and the size is of whole elements. */
bool MPIR_Accel_are_operands(size_t size, MPI_Datatype element, MPI_Op op);

/* For `size` bytes of packed elements on the host. */
void MPIR_Accel_combine_packed(const void *in, void *inout, size_t size, MPI_Datatype element,
                               MPI_Op op);

/* For elements without gaps, in any memory that is ready. Takes MPI_REPLACE too. */
accel_status_t MPIR_Accel_combine_block(const void *in, void *inout, size_t size,
                                        MPI_Datatype element, MPI_Op op);

#endif
