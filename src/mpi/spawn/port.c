/* Ports, and the first contact between the roots of two groups. */

#include "mpiimpl.h"

#include "mpi/errhan/error_code.h"
#include "mpi/spawn/mpir_accel_spawn.h"
#include "util/clock.h"
#include "util/id_map.h"
#include "util/rendezvous.h"

#include <fcntl.h>
#include <math.h>
#include <sys/socket.h>

#define NAP_MS 1

typedef struct {
    uint64_t tag; /* first, for the id_map */
    int listener;
    rendezvous_ticket_t ticket;
} port_t;

static id_map_t ports;

static void close_port(void *port)
{
    close(((port_t *) port)->listener);
    free(port);
}

static int close_all_ports(void *unused)
{
    (void) unused;
    id_map_clear(&ports, close_port);
    return MPI_SUCCESS;
}

int MPIR_Accel_open_port(int tag, int **ticket_size, char **ticket)
{
    static bool has_opened;
    port_t port = {.tag = tag};
    const accel_status_t status =
        rendezvous_open(getenv("UCX_NET_DEVICES"), &port.listener, &port.ticket);

    if (status != ACCEL_OK)
        return MPIR_Accel_error_code(status);
    if (!has_opened)
        MPIR_Add_finalize(close_all_ports, NULL, MPIR_FINALIZE_CALLBACK_DEFAULT_PRIO);
    has_opened = true;

    id_map_add(&ports, memcpy(accel_malloc(sizeof(port)), &port, sizeof(port)));
    *ticket = memcpy(accel_malloc(sizeof(port.ticket)), &port.ticket, sizeof(port.ticket));
    *ticket_size = accel_malloc(sizeof(int));
    **ticket_size = sizeof(port.ticket);
    return MPI_SUCCESS;
}

void MPIR_Accel_close_port(int tag)
{
    port_t *port = id_map_find(&ports, tag);

    if (!port)
        return;
    id_map_remove(&ports, tag);
    /* That turns callers away although a forked child, or an accept, has the socket too. */
    shutdown(port->listener, SHUT_RDWR);
    close_port(port);
}

static void make_progress(struct pollfd *socket)
{
    MPID_Progress_test(NULL);
    MPID_THREAD_CS_EXIT(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
    poll(socket, 1, NAP_MS);
    MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

static accel_status_t accept_at(int tag, rendezvous_patience_t patience, rendezvous_card_t own,
                                rendezvous_card_t *other)
{
    const port_t *open = id_map_find(&ports, tag);

    if (!open)
        return accel_fail(ACCEL_ERR_PORT, "this process has no such port open");

    /* Another thread may close it meanwhile. */
    const port_t port = {.listener = fcntl(open->listener, F_DUPFD_CLOEXEC, 0),
                         .ticket = open->ticket};
    if (port.listener < 0)
        return accel_fail(ACCEL_ERR_PORT, "%s", strerror(errno));

    const accel_status_t status =
        rendezvous_accept(port.listener, &port.ticket, patience, own, other);
    close(port.listener);
    return status;
}

static accel_status_t connect_to(const char *bytes, int size, rendezvous_patience_t patience,
                                 rendezvous_card_t own, rendezvous_card_t *other)
{
    rendezvous_ticket_t ticket;

    if (size != sizeof(ticket))
        return accel_fail(ACCEL_ERR_PORT, "MPI_Open_port did not make this name");
    memcpy(&ticket, bytes, sizeof(ticket));
    return rendezvous_call(&ticket, patience, own, other);
}

/* What the roots swap is a upid, and then a context id. */
static rendezvous_card_t introduction(uint16_t context)
{
    int *size;
    char *upid;

    MPIDI_ACCEL_get_upids(MPIR_Process.comm_self, &size, &upid);

    const rendezvous_card_t card = {accel_realloc(upid, *size + sizeof(context)),
                                    *size + sizeof(context)};
    memcpy((char *) card.bytes + *size, &context, sizeof(context));
    free(size);
    return card;
}

int MPIR_Accel_meet(const char *ticket, int ticket_size, int tag, int timeout, uint16_t own_context,
                    uint16_t *other_context, uint64_t *other_gpid)
{
    const rendezvous_patience_t patience = {timeout > 0 ? accel_now() + timeout : INFINITY,
                                            make_progress};
    rendezvous_card_t own = introduction(own_context), other = {0};
    const accel_status_t status = ticket ? connect_to(ticket, ticket_size, patience, own, &other)
                                         : accept_at(tag, patience, own, &other);

    free(own.bytes);
    if (status != ACCEL_OK)
        return MPIR_Accel_error_code(status);

    const int upid_size = (int) other.size - (int) sizeof(*other_context);
    const int mpi_errno = MPIDI_ACCEL_upids_to_gpids(1, &upid_size, other.bytes, other_gpid);
    if (mpi_errno == MPI_SUCCESS)
        memcpy(other_context, (char *) other.bytes + upid_size, sizeof(*other_context));
    free(other.bytes);
    return mpi_errno;
}
