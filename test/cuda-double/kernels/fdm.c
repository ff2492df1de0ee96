/* The kernels of fdm-seismology. */
#include "../kernel.h"

#include "apps/fdm-seismology/fdm_packing.cl"
#include "apps/fdm-seismology/fdm_points.cl"
#include "apps/fdm-seismology/fdm_update.cl"

#define UPDATE_TYPES struct layout, struct range, float *, float *, const float *
#define TAP_TYPES uint32_t, const uint32_t *, const struct tap *

HOST_BUILD(fdm_update_stress, UPDATE_TYPES);
HOST_BUILD(fdm_update_velocity, UPDATE_TYPES);
HOST_BUILD(fdm_copy, float *, uint32_t, uint32_t);
HOST_BUILD(fdm_copy_past_cache, float *, uint32_t, uint32_t);

HOST_BUILD(fdm_inject, TAP_TYPES, float *, const float *, uint32_t);
HOST_BUILD(fdm_record, TAP_TYPES, const float *, uint64_t *, uint32_t);
HOST_BUILD(fdm_sample, struct layout, struct range, uint32_t, const float *, float *);

HOST_BUILD(fdm_pack, struct part, float *, float *);
HOST_BUILD(fdm_unpack, struct part, float *, float *);
