/* What the environment says beside the values of our own control variables. */

#ifndef MPI_INIT_ENVIRONMENT_H
#define MPI_INIT_ENVIRONMENT_H

#include "util/status.h"

#include <stdbool.h>

/* Either of MPIR_CVAR_ENABLE_GPU and MPICH_GPU_SUPPORT_ENABLED turns devices off. May be called
 * before MPI_Init. */
accel_status_t MPIR_Accel_read_enabled(bool *is_enabled);

void MPIR_Accel_warn_of_misspellings(void);

#endif
