/* The messages go into the queue among the kernels, and travel while the interior is updated. */
#include "face_types.h"
#include "fatal.h"
#include "variant.h"

#include <stdlib.h>
#include <sys/param.h>

struct ordered {
    struct face_types *types;
    MPIX_Stream stream;
    MPI_Comm comm;
    MPI_Request requests[2 * SIDES];
    struct box interior; /* what reads no ghost cell */
    struct box borders[SIDES];
};

/* Along X a border ends where a kernel may start: at a multiple of ROW_ALIGNMENT. */
static int border_depth(struct box block, int side)
{
    if (side / 2 != X)
        return HALO;
    return side % 2 ? HALO + (block.size[X] - HALO) % ROW_ALIGNMENT : ROW_ALIGNMENT;
}

static void *ordered_open(const struct halo *halo)
{
    const struct decomposition *decomposition = halo->wavefield->decomposition;
    struct ordered *ordered = calloc_or_die(1, sizeof(*ordered));
    ordered->types = face_types_create(halo);
    ordered->stream = device_mpi_stream(halo->queue->stream);
    MPIX_Stream_comm_create(halo->comm, ordered->stream, &ordered->comm);

    ordered->interior = decomposition->block;
    for (int side = SIDES - 1; side >= 0; side--) {
        if (decomposition->neighbours[side] == MPI_PROC_NULL)
            continue;
        int depth = MIN(border_depth(decomposition->block, side), ordered->interior.size[side / 2]);
        ordered->borders[side] = box_edge(ordered->interior, side, depth);
        ordered->interior = box_without_edge(ordered->interior, side, depth);
    }
    return ordered;
}

static void ordered_close(void *state)
{
    struct ordered *ordered = state;
    MPI_Comm_free(&ordered->comm);
    MPIX_Stream_free(&ordered->stream);
    face_types_free(ordered->types);
    free(ordered);
}

static void enqueue_messages(const struct halo *halo, struct ordered *ordered, enum update update)
{
    void *fields = device_mpi_address(halo->wavefield->fields);
    for (int i = 0; i < halo->face_count; i++) {
        int neighbour = halo->faces[i].neighbour;
        MPIX_Irecv_enqueue(fields, 1, ordered->types->ghost[i][update], neighbour, HALO_TAG,
                           ordered->comm, &ordered->requests[2 * i]);
        MPIX_Isend_enqueue(fields, 1, ordered->types->edge[i][update], neighbour, HALO_TAG,
                           ordered->comm, &ordered->requests[2 * i + 1]);
    }
}

static void enqueue_wait(const struct halo *halo, struct ordered *ordered)
{
    MPIX_Waitall_enqueue(2 * halo->face_count, ordered->requests, MPI_STATUSES_IGNORE);
    queue_mark(halo->queue, PHASE_MPI);
}

static void ordered_exchange(const struct halo *halo, void *ordered, enum update update)
{
    enqueue_messages(halo, ordered, update);
    enqueue_wait(halo, ordered);
}

static void ordered_overlap(const struct halo *halo, void *state, enum update update)
{
    struct ordered *ordered = state;
    enqueue_messages(halo, ordered, update);
    wavefield_update(halo->wavefield, update, ordered->interior);
    queue_mark(halo->queue, phase_of(update));
    enqueue_wait(halo, ordered);
    for (int side = 0; side < SIDES; side++)
        wavefield_update(halo->wavefield, update, ordered->borders[side]);
}

const struct variant variant_enqueue = {.name = "enqueue",
                                        .open = ordered_open,
                                        .close = ordered_close,
                                        .exchange = ordered_exchange,
                                        .overlap = ordered_overlap};
