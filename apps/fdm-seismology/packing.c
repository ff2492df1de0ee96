#include "packing.h"

#include "fatal.h"

#include <stdlib.h>

DEVICE_EMBED_SOURCE(fdm_packing);

struct packing *packing_create(const struct halo *halo)
{
    device_t *device = halo->queue->device;
    struct packing *packing = calloc_or_die(1, sizeof(*packing));
    packing->program = device_program_load(device, &fdm_packing_source);
    packing->pack = device_kernel_create(packing->program, "fdm_pack");
    packing->unpack = device_kernel_create(packing->program, "fdm_unpack");
    for (int i = 0; i < halo->face_count; i++) {
        packing->outgoing[i] = device_alloc(device, halo->faces[i].floats * sizeof(float));
        packing->incoming[i] = device_alloc(device, halo->faces[i].floats * sizeof(float));
    }
    return packing;
}

void packing_free(struct packing *packing)
{
    for (int i = 0; i < SIDES && packing->outgoing[i]; i++) {
        device_free(packing->outgoing[i]);
        device_free(packing->incoming[i]);
    }
    device_kernel_destroy(packing->unpack);
    device_kernel_destroy(packing->pack);
    device_program_free(packing->program);
    free(packing);
}

static void launch(const struct halo *halo, device_kernel_t *kernel, struct part part,
                   const device_buffer_t *packed)
{
    const int size[AXES] = {part.size[X], part.size[Y], part.size[Z]};
    queue_launch_rows(halo->queue, kernel, size,
                      ARGUMENTS(DEVICE_VALUE(part), device_buffer_argument(halo->wavefield->fields),
                                device_buffer_argument(packed)));
}

void pack_faces(const struct halo *halo, const struct packing *packing, enum update update)
{
    for (int i = 0; i < halo->face_count; i++)
        launch(halo, packing->pack, halo->faces[i].edge[update], packing->outgoing[i]);
    queue_mark(halo->queue, PHASE_MARSHALLING);
}

void unpack_faces(const struct halo *halo, const struct packing *packing, enum update update)
{
    for (int i = 0; i < halo->face_count; i++)
        launch(halo, packing->unpack, halo->faces[i].ghost[update], packing->incoming[i]);
    queue_mark(halo->queue, PHASE_MARSHALLING);
}
