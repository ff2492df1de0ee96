/* Whole fields go to the host, which packs, exchanges and unpacks them, and then they go back. */
#include "fatal.h"
#include "variant.h"

#include <stdlib.h>
#include <string.h>

struct mirror {
    device_pinned_t *fields;
    float *outgoing[SIDES];
    float *incoming[SIDES];
};

static void *mirror_open(const struct halo *halo)
{
    struct mirror *mirror = calloc_or_die(1, sizeof(*mirror));
    size_t size = FIELDS * halo->wavefield->layout.field_stride * sizeof(float);
    mirror->fields = device_pinned_alloc(halo->queue->device, size);
    for (int i = 0; i < halo->face_count; i++) {
        mirror->outgoing[i] = calloc_or_die(halo->faces[i].floats, sizeof(float));
        mirror->incoming[i] = calloc_or_die(halo->faces[i].floats, sizeof(float));
    }
    return mirror;
}

static void mirror_close(void *state)
{
    struct mirror *mirror = state;
    for (int i = 0; i < SIDES; i++) {
        free(mirror->outgoing[i]);
        free(mirror->incoming[i]);
    }
    device_pinned_free(mirror->fields);
    free(mirror);
}

static bool is_exchanged(const struct halo *halo, enum update update, uint64_t field)
{
    for (int i = 0; i < halo->face_count; i++) {
        const struct part *edge = &halo->faces[i].edge[update];
        for (uint64_t n = 0; n < edge->fields; n++) {
            if ((edge->origin + n * edge->field_stride) / halo->wavefield->layout.field_stride ==
                field)
                return true;
        }
    }
    return false;
}

static void copy_fields(const struct halo *halo, char *host, enum update update, bool to_host)
{
    const struct wavefield *wavefield = halo->wavefield;
    size_t size = wavefield->layout.field_stride * sizeof(float);
    for (size_t field = 0; field < FIELDS; field++) {
        size_t at = field * size;
        if (!is_exchanged(halo, update, field))
            continue;
        if (to_host)
            device_read_async(wavefield->fields, at, host + at, size, halo->queue->stream, NULL);
        else
            device_write_async(wavefield->fields, at, host + at, size, halo->queue->stream, NULL);
    }
    queue_mark(halo->queue, PHASE_COPIES);
}

static void marshal(struct part part, float *fields, float *packed, bool packs)
{
    for (uint64_t field = 0; field < part.fields; field++) {
        for (uint64_t z = 0; z < part.size[Z]; z++) {
            float *row = fields + part.origin + field * part.field_stride + z * part.plane;
            for (uint32_t y = 0; y < part.size[Y]; y++, row += part.row, packed += part.size[X])
                memcpy(packs ? packed : row, packs ? row : packed, part.size[X] * sizeof(float));
        }
    }
}

static void mirror_exchange(const struct halo *halo, void *state, enum update update)
{
    struct mirror *mirror = state;
    void *fields = device_pinned_address(mirror->fields);
    MPI_Request requests[2 * SIDES];

    copy_fields(halo, fields, update, true);
    queue_finish(halo->queue);
    for (int i = 0; i < halo->face_count; i++)
        marshal(halo->faces[i].edge[update], fields, mirror->outgoing[i], true);
    queue_charge(halo->queue, PHASE_MARSHALLING);

    for (int i = 0; i < halo->face_count; i++) {
        const struct face *face = &halo->faces[i];
        MPI_Irecv_c(mirror->incoming[i], face->floats, MPI_FLOAT, face->neighbour, HALO_TAG,
                    halo->comm, &requests[2 * i]);
        MPI_Isend_c(mirror->outgoing[i], face->floats, MPI_FLOAT, face->neighbour, HALO_TAG,
                    halo->comm, &requests[2 * i + 1]);
    }
    MPI_Waitall(2 * halo->face_count, requests, MPI_STATUSES_IGNORE);
    queue_charge(halo->queue, PHASE_MPI);

    for (int i = 0; i < halo->face_count; i++)
        marshal(halo->faces[i].ghost[update], fields, mirror->incoming[i], false);
    queue_charge(halo->queue, PHASE_MARSHALLING);
    copy_fields(halo, fields, update, false);
}

const struct variant variant_cpu_marshal = {
    .name = "cpu-marshal", .open = mirror_open, .close = mirror_close, .exchange = mirror_exchange};
