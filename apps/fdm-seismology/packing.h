/* Faces that our own kernels pack, in device memory. */
#ifndef FDM_PACKING_H
#define FDM_PACKING_H

#include "halo.h"

struct packing {
    device_program_t *program;
    device_kernel_t *pack, *unpack;
    device_buffer_t *outgoing[SIDES];
    device_buffer_t *incoming[SIDES];
};

struct packing *packing_create(const struct halo *halo);
void packing_free(struct packing *packing);

/* These only launch. */
void pack_faces(const struct halo *halo, const struct packing *packing, enum update update);
void unpack_faces(const struct halo *halo, const struct packing *packing, enum update update);

#endif
