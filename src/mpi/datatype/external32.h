/* MPI's portable representation. The host converts it, a chunk at a time. */

#ifndef MPI_DATATYPE_EXTERNAL32_H
#define MPI_DATATYPE_EXTERNAL32_H

#include "mpi/datatype/side.h"

/* The external side has MPIR_Accel_external_size bytes for each element of the other. */
MPIR_Accel_sides_user_t MPIR_Accel_to_external32, MPIR_Accel_from_external32;

#endif
