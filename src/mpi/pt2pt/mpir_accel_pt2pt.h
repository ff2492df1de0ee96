/* What a few of the point-to-point bindings call. */

#ifndef MPIR_ACCEL_PT2PT_H_INCLUDED
#define MPIR_ACCEL_PT2PT_H_INCLUDED

/* MPIR_Accel_admit for a persistent request, which a driver's failure must not outlast. */
int MPIR_Accel_admit_for_good(const void *buf, MPI_Aint count, MPI_Datatype datatype, int peer,
                              void **address);

int MPIR_Accel_buffer_attach(void *buffer, MPI_Aint size);
int MPIR_Accel_buffer_detach(void *buffer_addr, MPI_Aint *size);

#endif
