/* MPICH's tables of addresses. Each outsider has one to itself, whose count of references then
 * tells when the last communicator with that process has gone. */

#include "mpidimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpi/spawn/mpir_accel_spawn.h"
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
        ENDPOINT_IN(outsider->table) = peer_ep(outsider->peer);
    }
    MPIDIU_avt_add_ref(outsider->table);
    outsider->holds++;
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

void MPIDI_ACCEL_comm_committed(MPIR_Comm *comm)
{
    if (comm->comm_kind != MPIR_COMM_KIND__INTERCOMM || MPIDIU_get_n_avts() == 1)
        return;
    for (int rank = 0; rank < comm->remote_size; rank++) {
        outsider_t *outsider = peer_in(comm, rank)->outsider;

        if (outsider && outsider->holds > 0) {
            outsider->holds--;
            MPIDIU_avt_release_ref(outsider->table);
        }
    }
}

void MPIDI_ACCEL_table_freed(int table)
{
    if (table != 0 && !wire_is_closed)
        outsider_leave(peer_of(ENDPOINT_IN(table))->outsider);
}

int MPIDI_ACCEL_node_color(MPIR_Comm *comm, int *color)
{
    const int mpi_errno = MPID_Get_node_id(comm, comm->rank, color);

    if (MPIR_Accel_spans_jobs(comm))
        *color = (int) ((card_own()->job + *color) % INT_MAX);
    return mpi_errno;
}
