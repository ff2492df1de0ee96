/* Enqueues copies and fills, and decides how much of each is over when its call returns. */
#ifndef CUDA_DOUBLE_SUBMIT_H
#define CUDA_DOUBLE_SUBMIT_H

#include "transfer.h"

/* How the caller asked: a plain call, or an Async one with a stream. */
struct manner {
    bool async;
    CUstream stream;
};

#define PLAIN ((struct manner){.async = false})
#define ASYNC(handle) ((struct manner){.async = true, .stream = (handle)})

CUresult submit_copy(struct operand to, struct operand from, struct shape shape,
                     struct manner manner);

/* The shape's width is in bytes. */
CUresult submit_fill(struct operand to, uint32_t pattern, size_t pattern_size, struct shape shape,
                     struct manner manner);

#endif
