/* MPI_Isendrecv_replace on a buffer whose stream is busy.
 *
 * MPICH starts by copying the outgoing data aside, which would have to wait. Here it is the
 * incoming data that goes aside, until the send has finished.
 */

#include "mpiimpl.h"

#include "mpi/datatype/side.h"
#include "mpi/errhan/error_code.h"

typedef struct {
    MPIR_Accel_side_t user;
    MPIR_Request *request;
    char received[];
} replacement_t;

static int replace(MPIR_Comm *comm, int tag, void *state)
{
    replacement_t *replacement = state;
    MPI_Status *outcome = &replacement->request->status;
    MPIR_Accel_side_t from;

    (void) comm, (void) tag;
    if (outcome->MPI_ERROR == MPI_SUCCESS && MPIR_STATUS_GET_COUNT(*outcome) > 0) {
        MPIR_Accel_side_init(&from, replacement->received, MPIR_STATUS_GET_COUNT(*outcome),
                             MPI_BYTE);

        accel_status_t status = MPIR_Accel_sides_locate(&from, &replacement->user);
        if (status == ACCEL_OK)
            status = MPIR_Accel_sides_copy(&from, &replacement->user);
        outcome->MPI_ERROR = MPIR_Accel_error_code(status);
    }
    MPIR_Accel_side_close(&replacement->user);
    MPIR_Datatype_release_if_not_builtin(replacement->user.datatype);
    free(replacement);
    return MPI_SUCCESS;
}

static int schedule(replacement_t *replacement, int dest, int sendtag, int source, int recvtag,
                    MPIR_Comm *comm)
{
    const MPIR_Accel_side_t *user = &replacement->user;
    MPIR_Sched_t steps = MPIR_SCHED_NULL;

    int mpi_errno = MPIR_Sched_create(&steps, MPIR_SCHED_KIND_REGULAR);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Sched_pt2pt_send(user->buf, user->count, user->datatype, sendtag, dest,
                                          comm, steps);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Sched_pt2pt_recv(replacement->received, user->span.size, MPI_BYTE, recvtag,
                                          source, comm, steps);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Sched_barrier(steps);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Sched_cb(replace, replacement, steps);
    return mpi_errno == MPI_SUCCESS ? MPIR_Sched_start(steps, comm, &replacement->request)
                                    : mpi_errno;
}

int MPIR_Accel_isendrecv_replace(void *buf, MPI_Aint count, MPI_Datatype datatype, int dest,
                                 int sendtag, int source, int recvtag, MPIR_Comm *comm,
                                 MPIR_Request **request)
{
    MPIR_Accel_side_t user;

    MPIR_Accel_side_init(&user, buf, count, datatype);

    accel_status_t status = MPIR_Accel_side_hold(&user);
    if (status != ACCEL_OK || MPIR_Accel_side_test_ready(&user, &status)) {
        MPIR_Accel_side_close(&user);
        return status == ACCEL_OK ? MPIR_ACCEL_DECLINED : MPIR_Accel_error_code(status);
    }

    replacement_t *replacement = accel_malloc(sizeof(*replacement) + user.span.size);
    replacement->user = user;

    int mpi_errno = schedule(replacement, dest, sendtag, source, recvtag, comm);
    if (mpi_errno != MPI_SUCCESS) {
        MPIR_Accel_side_close(&replacement->user);
        free(replacement);
        return mpi_errno;
    }
    MPIR_Datatype_add_ref_if_not_builtin(datatype);
    *request = replacement->request;
    return MPI_SUCCESS;
}
