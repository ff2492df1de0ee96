/* MPICH's tables of addresses. Each outsider has one to itself, whose count of references then
 * tells when the last communicator with that process has gone. One reference stays, since groups
 * name processes by their tables and hold none. */

#include "mpidimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpi/spawn/mpir_accel_spawn.h"
#include "mpid/ch4/accel/jobs/disconnect.h"
#include "mpid/ch4/accel/jobs/outsider.h"
#include "mpid/ch4/accel/wire.h"

#define ENDPOINT_IN(table) MPIDI_UCX_AV_TO_EP(&MPIDIU_get_av(table, 0), 0, 0)

static peer_t *peer_in(MPIR_Comm *comm, int rank)
{
    return peer_of(MPIDI_UCX_COMM_TO_EP(comm, rank, 0, 0));
}

/* The others are on their way into the same collective call, so they answer. */
int MPIDI_ACCEL_get_upids(MPIR_Comm *comm, int **sizes, char **upids)
{
    int mpi_errno = MPI_SUCCESS;
    size_t total = 0;

    for (int rank = 0; rank < comm->local_size; rank++)
        card_ask(peer_in(comm, rank));
    for (int rank = 0; rank < comm->local_size; rank++) {
        MPIDIU_PROGRESS_WHILE(!peer_in(comm, rank)->card, 0);
        total += card_size(peer_in(comm, rank)->card);
    }

    char *next = *upids = accel_malloc(total);
    *sizes = accel_malloc(comm->local_size * sizeof(**sizes));
    for (int rank = 0; rank < comm->local_size; rank++) {
        const card_t *card = peer_in(comm, rank)->card;

        (*sizes)[rank] = (int) card_size(card);
        next = mempcpy(next, card, card_size(card));
    }
fn_fail:
    return mpi_errno;
}

/* Takes the card over. */
static accel_status_t find_process(card_t *card, uint64_t *gpid)
{
    outsider_t *outsider;

    if (card->job == card_own()->job) {
        *gpid = MPIDIU_GPID_CREATE(0, card->rank);
        wire_require(card->rank < MPIR_Process.size, "card");
        free(card);
        return ACCEL_OK;
    }

    const accel_status_t status = outsider_meet(card, !MPIR_CVAR_NOLOCAL, &outsider);
    if (status != ACCEL_OK)
        return status;
    if (outsider->table == 0) {
        MPIDIU_new_avt(1, &outsider->table);
        MPIDIU_avt_add_ref(outsider->table);
        ENDPOINT_IN(outsider->table) = peer_ep(outsider->peer);
    }
    /* Until MPIDI_ACCEL_gpids_used, whatever becomes of older communicators. */
    MPIDIU_avt_add_ref(outsider->table);
    *gpid = MPIDIU_GPID_CREATE(outsider->table, 0);
    return ACCEL_OK;
}

int MPIDI_ACCEL_upids_to_gpids(int count, const int sizes[], const char *upids, uint64_t gpids[])
{
    accel_status_t status = ACCEL_OK;

    for (int i = 0; i < count && status == ACCEL_OK; upids += sizes[i++]) {
        card_t *card = sizes[i] > 0 ? card_from(upids, sizes[i]) : NULL;

        wire_require(card, "card");
        status = find_process(card, &gpids[i]);
    }
    /* Between the roots MPICH passes an error on. Later it would go on without those processes. */
    if (status != ACCEL_OK && count > 1)
        accel_die("%s", accel_cause());
    return MPIR_Accel_error_code(status);
}

/* Nothing can happen before the communicator takes its own references, so there is no farewell. */
void MPIDI_ACCEL_gpids_used(int count, const uint64_t gpids[])
{
    for (int i = 0; i < count; i++) {
        const int table = MPIDIU_GPID_GET_AVTID(gpids[i]);
        int is_in_use;

        if (table != 0)
            MPIR_Object_release_ref(MPIDIU_get_av_table(table), &is_in_use);
    }
}

void MPIDI_ACCEL_table_released(int table)
{
    if (table != 0 && !wire_is_closed && MPIR_Object_get_ref(MPIDIU_get_av_table(table)) == 1)
        outsider_leave(peer_of(ENDPOINT_IN(table))->outsider);
}

int MPIDI_ACCEL_disconnect(MPIR_Comm *comm)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int mpi_errno = MPI_SUCCESS;

    if (!MPIR_Accel_spans_jobs(comm))
        return MPIR_Barrier(comm, &errflag);
    for (int rank = 0; rank < comm->remote_size; rank++)
        disconnect_begin(peer_in(comm, rank), comm->context_id);
    for (int rank = 0; rank < comm->remote_size; rank++)
        MPIDIU_PROGRESS_WHILE(!disconnect_test(peer_in(comm, rank), comm->recvcontext_id), 0);
fn_fail:
    return mpi_errno;
}

bool MPIR_Accel_spans_jobs(MPIR_Comm *comm)
{
    const int count = comm->remote_size + comm->local_size;
    uint64_t gpid = 0;

    if (MPIDIU_get_n_avts() == 1)
        return false;
    for (int i = 0; i < count && MPIDIU_GPID_GET_AVTID(gpid) == 0; i++) {
        const bool is_remote = i < comm->remote_size;

        MPID_Comm_get_lpid(comm, is_remote ? i : i - comm->remote_size, &gpid, is_remote);
    }
    return MPIDIU_GPID_GET_AVTID(gpid) != 0;
}

int MPIDI_ACCEL_node_color(MPIR_Comm *comm, int *color)
{
    const int mpi_errno = MPID_Get_node_id(comm, comm->rank, color);

    if (MPIR_Accel_spans_jobs(comm))
        *color = (int) ((card_own()->job + *color) % INT_MAX);
    return mpi_errno;
}
