#include "mpidimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpid/ch4/accel/rma/adapter.h"

window_t *window_of(MPIR_Win *win)
{
    if (MPIR_Accel_follows(win))
        return window_find(MPIDIG_WIN(win, win_id));

    window_t *window = accel_malloc(sizeof(*window));
    *window = (window_t){
        .id = MPIDIG_WIN(win, win_id),
        .win = win,
        .rank = win->comm_ptr->rank,
        .ranks = win->comm_ptr->local_size,
        .is_dynamic = win->create_flavor == MPI_WIN_FLAVOR_DYNAMIC,
        .base = win->base,
        .size = win->size,
        .unit = win->disp_unit,
    };
    window_add(window);
    MPIDI_WIN(win, winattr) |= MPIR_ACCEL_WIN_IS_FOLLOWED;
    return window;
}

window_t *window_with_id(uint64_t id)
{
    window_t *window = window_find(id);

    if (window)
        return window;

    MPIR_Win *win = MPIDIU_map_lookup(MPIDI_global.win_map, id);
    wire_require(win != MPIDIU_MAP_NOT_FOUND, "window");
    return window_of(win);
}

peer_t *window_peer(const window_t *window, int rank)
{
    return peer_of(MPIDI_UCX_COMM_TO_EP(window->win->comm_ptr, rank, 0, 0));
}

size_t window_unit(const window_t *window, int rank)
{
    return MPIDI_UCX_WIN(window->win).info_table ? MPIDI_UCX_WIN_INFO(window->win, rank).disp : 0;
}

bool window_has_stock_atomics(const window_t *window, int rank)
{
    const MPIDIG_win_target_t *target = MPIDIG_win_target_find(window->win, rank);

    return MPIR_cc_get(MPIDIG_WIN(window->win, remote_acc_cmpl_cnts)) != 0 ||
           (target && MPIR_cc_get(target->remote_acc_cmpl_cnts) != 0);
}

epoch_t epoch_of(const MPIR_Win *win)
{
    return MPIDI_WIN(win, winattr) & MPIR_ACCEL_WIN_IS_ODD ? EPOCH_ODD : EPOCH_EVEN;
}

int ticket_check(MPIR_Win *win, int rank)
{
    int mpi_errno = MPI_SUCCESS;

    MPIDIG_RMA_OP_CHECK_SYNC(rank, win);
fn_fail:
    return mpi_errno;
}

ticket_t ticket_issue(const window_t *window, int rank, MPI_Request *handle)
{
    MPIR_Win *win = window->win;
    const int type = MPIDIG_WIN(win, sync).access_epoch_type;
    const bool is_passive = type == MPIDIG_EPOTYPE_LOCK || type == MPIDIG_EPOTYPE_LOCK_ALL;
    ticket_t ticket = {.epoch = is_passive ? EPOCH_PASSIVE : epoch_of(win)};
    MPIR_cc_t *counter;

    MPIDIG_win_cmpl_cnts_incr(win, rank, &counter);
    ticket.counter = counter;
    if (handle) {
        ticket.request = request_create(MPIR_REQUEST_KIND__RMA, win->comm_ptr);
        *handle = ticket.request->handle;
    }
    return ticket;
}

void ticket_end(const window_t *window, int rank, ticket_t ticket, failure_t *failure)
{
    MPIR_cc_dec((MPIR_cc_t *) ticket.counter);
    MPIDIG_win_remote_cmpl_cnt_decr(window->win, rank);
    if (ticket.request) {
        ticket.request->status.MPI_ERROR = late_error_code(failure_take(failure));
        request_complete(ticket.request);
    }
}

int late_error_code(accel_status_t status)
{
    int mpi_errno = status == ACCEL_OK ? MPI_SUCCESS : MPIR_Accel_error_code(status);

    if (status == ACCEL_ERR_BUFFER)
        MPIR_ERR_SET(mpi_errno, MPI_ERR_RMA_RANGE, "**rmarange");
    return mpi_errno;
}
