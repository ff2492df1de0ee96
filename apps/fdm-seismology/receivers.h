/* Recording the velocity at the receivers. Channel 3 r + a is receiver r's along axis a. */
#ifndef FDM_RECEIVERS_H
#define FDM_RECEIVERS_H

#include "taps.h"

struct receivers {
    const struct wavefield *wavefield;
    int channels;
    device_kernel_t *record;
    struct tap_table table;
    device_buffer_t *sums; /* this rank's share of each channel, for each step of a batch */
    float *samples;        /* on rank 0: all channels at time 0, then after each step */
};

void receivers_open(struct receivers *receivers, const struct wavefield *wavefield,
                    device_program_t *program, int batch_steps);
void receivers_close(struct receivers *receivers);

/* Only launches. */
void receivers_record(const struct receivers *receivers, int step_in_batch);
/* Collective, once a batch of `count` steps from `first` is done. Returns whether all is finite. */
bool receivers_collect(struct receivers *receivers, int first, int count);

/* On rank 0, after `steps`: whether the strongest motion comes last, when all waves have passed. */
bool receivers_see_growth(const struct receivers *receivers, int steps);

#endif
