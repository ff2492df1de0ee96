/* Kernels pack the faces, and the program stages them through pinned memory. MPI sees the host's.
 */
#include "fatal.h"
#include "packing.h"
#include "variant.h"

#include <stdlib.h>

struct staging {
    struct packing *packing;
    device_pinned_t *outgoing[SIDES];
    device_pinned_t *incoming[SIDES];
};

static void *staging_open(const struct halo *halo)
{
    struct staging *staging = calloc_or_die(1, sizeof(*staging));
    staging->packing = packing_create(halo);
    for (int i = 0; i < halo->face_count; i++) {
        size_t size = halo->faces[i].floats * sizeof(float);
        staging->outgoing[i] = device_pinned_alloc(halo->queue->device, size);
        staging->incoming[i] = device_pinned_alloc(halo->queue->device, size);
    }
    return staging;
}

static void staging_close(void *state)
{
    struct staging *staging = state;
    for (int i = 0; i < SIDES && staging->outgoing[i]; i++) {
        device_pinned_free(staging->outgoing[i]);
        device_pinned_free(staging->incoming[i]);
    }
    packing_free(staging->packing);
    free(staging);
}

static void staging_exchange(const struct halo *halo, void *state, enum update update)
{
    struct staging *staging = state;
    MPI_Request requests[2 * SIDES];

    pack_faces(halo, staging->packing, update);
    for (int i = 0; i < halo->face_count; i++)
        device_read_async(staging->packing->outgoing[i], 0,
                          device_pinned_address(staging->outgoing[i]),
                          halo->faces[i].floats * sizeof(float), halo->queue->stream, NULL);
    queue_mark(halo->queue, PHASE_COPIES);
    queue_finish(halo->queue);

    for (int i = 0; i < halo->face_count; i++) {
        const struct face *face = &halo->faces[i];
        MPI_Irecv_c(device_pinned_address(staging->incoming[i]), face->floats, MPI_FLOAT,
                    face->neighbour, HALO_TAG, halo->comm, &requests[2 * i]);
        MPI_Isend_c(device_pinned_address(staging->outgoing[i]), face->floats, MPI_FLOAT,
                    face->neighbour, HALO_TAG, halo->comm, &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * halo->face_count, requests, MPI_STATUSES_IGNORE);
    queue_charge(halo->queue, PHASE_MPI);

    for (int i = 0; i < halo->face_count; i++)
        device_write_async(staging->packing->incoming[i], 0,
                           device_pinned_address(staging->incoming[i]),
                           halo->faces[i].floats * sizeof(float), halo->queue->stream, NULL);
    queue_mark(halo->queue, PHASE_COPIES);
    unpack_faces(halo, staging->packing, update);
}

const struct variant variant_gpu_marshal = {.name = "gpu-marshal",
                                            .open = staging_open,
                                            .close = staging_close,
                                            .exchange = staging_exchange};
