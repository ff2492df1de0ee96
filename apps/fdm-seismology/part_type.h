/* Describing cells in device memory to MPI. */
#ifndef FDM_PART_TYPE_H
#define FDM_PART_TYPE_H

#include "layout.h"

#include <mpi.h>

/* A committed type, for the address of the part's buffer. */
MPI_Datatype part_type(struct part part);

#endif
