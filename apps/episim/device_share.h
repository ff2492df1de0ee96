/* The device's part of computeInteractions. All its kernels go into one stream. */
#ifndef EPISIM_DEVICE_SHARE_H
#define EPISIM_DEVICE_SHARE_H

#include "device_kernel.h"
#include "lists.h"

#include <stdbool.h>

enum {
    KERNEL_CLEAR,
    KERNEL_UNPACK,
    KERNEL_ALLOT,
    KERNEL_GROUP,
    KERNEL_TRANSMIT,
    KERNEL_COUNT
};

struct device_share {
    device_t *device;
    device_stream_t *stream;
    device_program_t *program;
    device_kernel_t *kernels[KERNEL_COUNT];

    /* The tables of steps.h, and what its steps read and write beside them. */
    device_buffer_t *totals, *rooms, *visits, *timelines, *places, *groups;
    device_buffer_t *thresholds, *handed_over, *infections;

    uint32_t room_count;
    uint32_t row_capacity;
    uint32_t row_count;
    uint32_t grouped;
};

const device_source_t *device_share_source(void);

/* Collective. If some rank's device cannot hold its rows, one of them says so. */
bool device_share_fits(const device_t *device, uint32_t row_capacity, bool hands_over);

void device_share_open(struct device_share *share, device_t *device, uint32_t room_count,
                       uint32_t row_capacity, bool hands_over, const struct thresholds *thresholds);
void device_share_close(struct device_share *share);

/* A day calls these in this order. Only those that give the host something wait for the device. */

void device_share_clear(struct device_share *share);

/* Adds a row for each of the source's first visits. */
void device_share_unpack(struct device_share *share, device_buffer_t *source, uint32_t count);
/* Instead: copies all the day's visits to their rows, and unpacks them there. */
void device_share_upload(struct device_share *share, const struct visit_list *visits);
/* Appends the visits of all rows. */
void device_share_download(struct device_share *share, struct visit_list *visits);

/* Leaves out the rooms of at most `host_limit` visits. With `handed_over`, it appends those. */
void device_share_group(struct device_share *share, uint32_t host_limit,
                        struct visit_list *handed_over);
void device_share_transmit(struct device_share *share, uint32_t seed, uint32_t day);
void device_share_collect(struct device_share *share, struct infection_list *infections);

#endif
