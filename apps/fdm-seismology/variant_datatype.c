/* MPI takes the faces straight from the fields, and does whatever packing they need. */
#include "face_types.h"
#include "variant.h"

static void *datatype_open(const struct halo *halo)
{
    return face_types_create(halo);
}

static void datatype_close(void *types)
{
    face_types_free(types);
}

static void datatype_exchange(const struct halo *halo, void *state, enum update update)
{
    const struct face_types *types = state;
    void *fields = device_mpi_address(halo->wavefield->fields);
    MPI_Request requests[2 * SIDES];

    queue_finish(halo->queue);
    for (int i = 0; i < halo->face_count; i++) {
        int neighbour = halo->faces[i].neighbour;
        MPI_Irecv(fields, 1, types->ghost[i][update], neighbour, HALO_TAG, halo->comm,
                  &requests[2 * i]);
        MPI_Isend(fields, 1, types->edge[i][update], neighbour, HALO_TAG, halo->comm,
                  &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * halo->face_count, requests, MPI_STATUSES_IGNORE);
    queue_charge(halo->queue, PHASE_MPI);
}

const struct variant variant_datatype = {.name = "datatype",
                                         .open = datatype_open,
                                         .close = datatype_close,
                                         .exchange = datatype_exchange};
