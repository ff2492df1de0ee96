/* Streams: created ones, and the legacy and per-thread default streams of each context. */
#ifndef CUDA_DOUBLE_STREAM_H
#define CUDA_DOUBLE_STREAM_H

#include <sys/queue.h>

#include "context.h"
#include "driver.h"

struct stream {
    CUstream handle;
    struct context *context;
    unsigned long long id;
    unsigned flags;
    int priority; /* only reported */
    bool legacy;
    unsigned references; /* a destroyed stream lives until its work is done */

    /* Default streams only. */
    unsigned long thread; /* 0 for the legacy stream */
    LIST_ENTRY(stream) default_link;

    /* Kept by timeline.c. */
    struct op *head, *tail, *unscheduled;
    nanoseconds free_at;
    unsigned copies;
    LIST_ENTRY(stream) busy_link;

    /* Kept by host_function.c. */
    STAILQ_HEAD(, host_call) host_calls;
};

/* Fails only for a default stream with no live context; a bad handle breaks a rule. */
CUresult stream_find(CUstream handle, struct stream **stream);

void stream_release(struct stream *stream);
void streams_destroy_all(const struct context *context);

#endif
