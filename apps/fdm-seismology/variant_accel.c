/* Kernels pack the faces, and MPI takes them from device memory. */
#include "packing.h"
#include "variant.h"

static void *accel_open(const struct halo *halo)
{
    return packing_create(halo);
}

static void accel_close(void *packing)
{
    packing_free(packing);
}

static void accel_exchange(const struct halo *halo, void *state, enum update update)
{
    const struct packing *packing = state;
    MPI_Request requests[2 * SIDES];

    pack_faces(halo, packing, update);
    queue_finish(halo->queue);
    for (int i = 0; i < halo->face_count; i++) {
        const struct face *face = &halo->faces[i];
        MPI_Irecv_c(device_mpi_address(packing->incoming[i]), face->floats, MPI_FLOAT,
                    face->neighbour, HALO_TAG, halo->comm, &requests[2 * i]);
        MPI_Isend_c(device_mpi_address(packing->outgoing[i]), face->floats, MPI_FLOAT,
                    face->neighbour, HALO_TAG, halo->comm, &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * halo->face_count, requests, MPI_STATUSES_IGNORE);
    queue_charge(halo->queue, PHASE_MPI);
    unpack_faces(halo, packing, update);
}

const struct variant variant_accel = {
    .name = "accel", .open = accel_open, .close = accel_close, .exchange = accel_exchange};
