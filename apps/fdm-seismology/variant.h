/* A variant is one way to exchange the halo. All give the same bits. */
#ifndef FDM_VARIANT_H
#define FDM_VARIANT_H

#include "halo.h"

/* All ranks call these together, and only if there are several. The halo outlives the state. */
struct variant {
    const char *name;
    void *(*open)(const struct halo *halo);
    void (*close)(void *state);

    /* Fills the ghost cells that `update` reads, for the work that the queue is given next. */
    void (*exchange)(const struct halo *halo, void *state, enum update update);
    /* If not NULL, this does both the exchange and the update of the whole block. */
    void (*overlap)(const struct halo *halo, void *state, enum update update);
};

extern const struct variant variant_cpu_marshal;
extern const struct variant variant_gpu_marshal;
extern const struct variant variant_accel;
extern const struct variant variant_datatype;
extern const struct variant variant_enqueue;

static inline enum phase phase_of(enum update update)
{
    return update == UPDATE_STRESS ? PHASE_STRESS : PHASE_VELOCITY;
}

#endif
