/* MPI 4.1's way to ask what memory the library takes. */

#ifndef MPIR_ACCEL_KINDS_H_INCLUDED
#define MPIR_ACCEL_KINDS_H_INCLUDED

#define MPIR_ACCEL_KINDS_KEY "mpi_memory_alloc_kinds"

const char *MPIR_Accel_memory_kinds(void);

#endif
