/* The hooks of the calls that make, change and free windows.
 *
 * MPICH never sees device memory, which UCX could not register. Such a process gives it an empty
 * window, and every access to that process is ours.
 */

#include "mpidimpl.h"

#include "mpi/datatype/span.h"
#include "mpi/errhan/error_code.h"
#include "mpi/init/mpir_accel_kinds.h"
#include "mpi/rma/window_info.h"
#include "mpi/spawn/mpir_accel_spawn.h"
#include "mpid/ch4/accel/rma/adapter.h"
#include "mpid/ch4/accel/rma/announce.h"

/* What one process brings to a new window. */
typedef struct {
    void *base;
    MPI_Aint size;
    regions_t regions; /* empty for host memory */
    accel_allocation_t allocation;
} share_t;

static accel_status_t locate(void *base, MPI_Aint size, MPIR_Accel_span_t *span, bool *is_device)
{
    *is_device = false;
    if (!MPIR_Accel_in_play())
        return ACCEL_OK;

    accel_status_t status = MPIR_Accel_span_of(base, size, MPI_BYTE, span);
    *is_device = status == ACCEL_OK && MPIR_Accel_span_is_device(span) && !span->data.place.is_host;
    return status;
}

static int hold_if_device(share_t *share)
{
    MPIR_Accel_span_t span;
    bool is_device;
    accel_status_t status = locate(share->base, share->size, &span, &is_device);

    return MPIR_Accel_error_code(is_device ? regions_add(&share->regions, &span.data) : status);
}

/* If one process has an error, all get one. Otherwise *flag becomes true if any had it so. */
static int agree(int own_error, bool *flag, MPIR_Comm *comm)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    int words[] = {*flag, own_error == MPI_SUCCESS ? -1 : comm->rank};
    int mpi_errno = MPIR_Allreduce(MPI_IN_PLACE, words, 2, MPI_INT, MPI_MAX, comm, &errflag);

    *flag = words[0];
    if (own_error != MPI_SUCCESS)
        return own_error;
    if (mpi_errno == MPI_SUCCESS && words[1] >= 0)
        return MPIR_Accel_error_code(accel_fail(
            ACCEL_ERR_TRANSFER, "rank %d could not provide its part of the window", words[1]));
    return mpi_errno;
}

/* No peer can access the window until this process has joined the exchange. */
static int expose(MPIR_Win *win, share_t *share)
{
    MPIR_Errflag_t errflag = MPIR_ERR_NONE;
    const bool is_on_device = share->regions.root != NULL;
    void *stock_base = win->base;

    if (is_on_device) {
        win->base = share->base;
        win->size = share->size;
    }

    window_t *window = window_of(win);
    window->stock_base = stock_base;
    window->regions = share->regions;
    window->allocation = share->allocation;
    window->memories[window->rank] = is_on_device ? MEMORY_ON_DEVICE : MEMORY_ON_HOST;
    return MPIR_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, window->memories, 1, MPI_BYTE, win->comm_ptr,
                          &errflag);
}

static int create(int flavour, share_t *share, int mpi_errno, int disp_unit, MPIR_Info *info,
                  MPIR_Comm *comm, MPIR_Win **win)
{
    const bool is_on_device = share->regions.root != NULL;
    const MPI_Aint size = is_on_device ? 0 : share->size;
    void *base = is_on_device ? NULL : share->base;
    bool has_device = is_on_device;

    mpi_errno = agree(mpi_errno, &has_device, comm);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = flavour == MPI_WIN_FLAVOR_CREATE
                        ? MPID_Win_create(base, size, disp_unit, info, comm, win)
                        : MPID_Win_allocate(size, disp_unit, info, comm, &base, win);
    if (mpi_errno != MPI_SUCCESS) {
        regions_clear(&share->regions);
        accel_allocation_free(&share->allocation);
        return mpi_errno;
    }
    if (!is_on_device)
        share->base = base;
    return has_device ? expose(*win, share) : MPI_SUCCESS;
}

int MPIR_Accel_Win_create(void *base, MPI_Aint size, int disp_unit, MPIR_Info *info,
                          MPIR_Comm *comm, MPIR_Win **win)
{
    share_t share = {.base = base, .size = size};
    const int mpi_errno = hold_if_device(&share);

    return create(MPI_WIN_FLAVOR_CREATE, &share, mpi_errno, disp_unit, info, comm, win);
}

int MPIR_Accel_Win_allocate(MPI_Aint size, int disp_unit, MPIR_Info *info, MPIR_Comm *comm,
                            void *baseptr, MPIR_Win **win)
{
    share_t share = {.size = size};
    int mpi_errno = MPIR_Accel_allocate_as_asked(info, size, &share.allocation);

    share.base = share.allocation.address;
    if (share.base)
        mpi_errno = hold_if_device(&share);
    mpi_errno = create(MPI_WIN_FLAVOR_ALLOCATE, &share, mpi_errno, disp_unit, info, comm, win);
    if (mpi_errno == MPI_SUCCESS)
        *(void **) baseptr = share.base;
    return mpi_errno;
}

int MPIR_Accel_Win_allocate_shared(MPI_Aint size, int disp_unit, MPIR_Info *info, MPIR_Comm *comm,
                                   void *baseptr, MPIR_Win **win)
{
    int mpi_errno = agree(MPIR_Accel_check_asks_for_host(info), &(bool){false}, comm);

    if (mpi_errno == MPI_SUCCESS && MPIR_Accel_spans_jobs(comm)) {
        mpi_errno = MPIR_Accel_error_code(
            accel_fail(ACCEL_ERR_UNSUPPORTED, "only processes of one job can share a window"));
        MPIR_ERR_SET(mpi_errno, MPI_ERR_RMA_SHARED, "**rmashared");
    }
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    return MPID_Win_allocate_shared(size, disp_unit, info, comm, baseptr, win);
}

int MPIR_Accel_Win_attach(MPIR_Win *win, void *base, MPI_Aint size)
{
    int mpi_errno = MPID_Win_attach(win, base, size);
    MPIR_Accel_span_t span;
    bool is_device;

    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;

    accel_status_t status = locate(base, size, &span, &is_device);
    if (is_device)
        status = regions_add(&window_of(win)->regions, &span.data);
    if (status != ACCEL_OK) {
        mpi_errno = MPIR_Accel_error_code(status);
        MPIR_ERR_SET(mpi_errno, MPI_ERR_RMA_ATTACH, "**rmaattach");
    } else if (is_device) {
        announce(window_of(win));
        MPIDIU_PROGRESS_WHILE(window_of(win)->unanswered > 0, 0);
    }
fn_fail:
    return mpi_errno;
}

int MPIR_Accel_Win_detach(MPIR_Win *win, const void *base)
{
    int mpi_errno = MPID_Win_detach(win, base);

    if (mpi_errno == MPI_SUCCESS && MPIR_Accel_follows(win))
        regions_remove(&window_of(win)->regions, base);
    return mpi_errno;
}

int MPIR_Accel_Win_get_info(MPIR_Win *win, MPIR_Info **info)
{
    int mpi_errno = MPID_Win_get_info(win, info);

    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIR_Info_set_impl(*info, MPIR_ACCEL_KINDS_KEY, MPIR_Accel_memory_kinds());
    if (mpi_errno != MPI_SUCCESS || !MPIR_Accel_follows(win))
        return mpi_errno;
    return MPIR_Accel_describe_allocation(&window_of(win)->allocation, *info);
}

/* Peers may access the window until MPICH's barrier ends, and be the first to do so. */
int MPIR_Accel_Win_free(MPIR_Win **win)
{
    const uint64_t id = MPIDIG_WIN(*win, win_id);
    window_t *window = window_find(id);
    void *base = (*win)->base;

    if (window && window->memories[window->rank] == MEMORY_ON_DEVICE)
        (*win)->base = window->stock_base;

    int mpi_errno = MPID_Win_free(win);
    if (mpi_errno != MPI_SUCCESS)
        (*win)->base = base;
    else if ((window = window_find(id)))
        window_destroy(window);
    return mpi_errno;
}
