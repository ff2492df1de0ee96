/* The kernel of the MPI test kernel_then_send. */
#include "../kernel.h"

#include "test/mpi/accel/kernels/stir.cl"

HOST_BUILD(stir, uint32_t *, const uint32_t *, uint32_t, uint32_t, uint32_t, uint32_t);
