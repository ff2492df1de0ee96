/*
 * A channel moves messages of one size between the buffers of ranks 0 and 1, in one of several
 * modes. Every operation returns with the received data on the device.
 */
#ifndef BENCHMARKS_CHANNEL_H
#define BENCHMARKS_CHANNEL_H

#include "device.h"
#include "layout.h"

typedef enum {
    MODE_DIRECT,    /* the device buffer goes straight into MPI */
    MODE_STAGED,    /* by hand: a blocking copy through pinned memory at each end */
    MODE_PIPELINED, /* by hand: chunks, whose copies overlap the network */
    MODE_HOST,      /* host buffers in place of the device's: what the network alone allows */
    MODE_PACKED,    /* by hand: a kernel packs or unpacks a layout at each end */
    MODE_VECTOR,    /* these four are MODE_DIRECT with another construction of a layout */
    MODE_HVECTOR,
    MODE_SUBARRAY,
    MODE_INDEXED,
    MODE_COUNT
} channel_mode_t;

enum {
    TAG_DATA,
    TAG_ACKNOWLEDGEMENT
};

struct channel_config {
    channel_mode_t mode;
    device_t *device;
    int peer;
    int size;              /* of a message, in bytes */
    int sends, receives;   /* how many can be in flight */
    bool separate_buffers; /* for each message in flight; otherwise they share one */
    int chunk_size;        /* for MODE_PIPELINED; 0 derives it from `size` */

    const struct layout *layout;  /* of a message of `size`; NULL if that is plain bytes */
    const struct channel *lender; /* if not NULL, the lanes are its own, and it must close last */
};

/* The messages of one direction: message i lies at i * stride in both kinds of memory. */
struct lane {
    int count;
    size_t stride;
    size_t extent;
    device_buffer_t *buffer;
    device_pinned_t *pinned; /* only where the mode stages */
    char *staging;
};

struct channel {
    const struct channel_ops *ops;
    void *state; /* the mode's own */
    device_t *device;
    int peer;
    int size;
    const struct layout *layout;
    struct lane out, in;
    bool borrows_lanes;
    long launches; /* of the mode's own kernels */
};

struct channel_ops {
    bool stages; /* needs `staging` */
    void (*start)(struct channel *channel, const struct channel_config *config);
    void (*stop)(struct channel *channel);

    /* Message 0 of a lane, with blocking calls. */
    void (*send)(struct channel *channel);
    void (*receive)(struct channel *channel);

    /* All messages of both lanes, in flight together. MODE_PACKED has none. */
    void (*exchange)(struct channel *channel);
};

extern const struct channel_ops channel_ops_direct;
extern const struct channel_ops channel_ops_staged;
extern const struct channel_ops channel_ops_pipelined;
extern const struct channel_ops channel_ops_packed;

const char *channel_mode_name(channel_mode_t mode);
/* Whether the mode is one for messages with a layout, or for plain ones, as asked. */
bool channel_mode_suits(channel_mode_t mode, bool has_layout);
construction_t channel_mode_construction(channel_mode_t mode);

/* Why devices of the kind cannot run MODE_PACKED, or NULL if they can. */
const char *channel_packing_unavailable(device_kind_t kind);

void channel_open(struct channel *channel, const struct channel_config *config);
void channel_close(struct channel *channel);

static inline size_t lane_offset(const struct lane *lane, int message)
{
    return (size_t) message * lane->stride;
}

#endif
