/* The only user of errnames.txt; MPICH's extracterrmsgs reads the names from here. */

#include "mpiimpl.h"

#include "mpi/errhan/error_code.h"

int MPIR_Accel_last_transfer_error;

int MPIR_Accel_error_code(accel_status_t status)
{
    int mpi_errno = MPI_SUCCESS;
    const char *cause = accel_cause();

    switch (status) {
    case ACCEL_OK:
        break;
    case ACCEL_ERR_BUFFER:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_BUFFER, "**accel_buffer", "**accel_buffer %s", cause);
        break;
    case ACCEL_ERR_ARGUMENT:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_ARG, "**accel_argument", "**accel_argument %s", cause);
        break;
    case ACCEL_ERR_UNSUPPORTED:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_UNSUPPORTED_OPERATION, "**accel_unsupported",
                      "**accel_unsupported %s", cause);
        break;
    case ACCEL_ERR_SETTING:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_OTHER, "**accel_setting", "**accel_setting %s", cause);
        break;
    case ACCEL_ERR_MISMATCH:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_TYPE, "**accel_transfer", "**accel_transfer %s", cause);
        break;
    case ACCEL_ERR_SELECTION:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_ARG, "**accel_selection", "**accel_selection %s", cause);
        break;
    case ACCEL_ERR_LAUNCH:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_OTHER, "**accel_launch", "**accel_launch %s", cause);
        break;
    case ACCEL_ERR_PORT:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_PORT, "**accel_port", "**accel_port %s", cause);
        break;
    case ACCEL_ERR_STREAM:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_ARG, "**accel_stream", "**accel_stream %s", cause);
        break;
    case ACCEL_ERR_REQUEST:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_REQUEST, "**accel_request", "**accel_request %s", cause);
        break;
    case ACCEL_ERR_COMM:
        MPIR_ERR_SET(mpi_errno, MPI_ERR_COMM, "**comm");
        break;
    case ACCEL_ERR_COUNT:
        MPIR_ERR_SET(mpi_errno, MPI_ERR_COUNT, "**count");
        break;
    case ACCEL_ERR_TRANSFER:
        MPIR_ERR_SET1(mpi_errno, MPI_ERR_OTHER, "**accel_transfer", "**accel_transfer %s", cause);
        MPIR_Accel_last_transfer_error = mpi_errno;
        break;
    }
    return mpi_errno;
}
