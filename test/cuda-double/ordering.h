/*
 * Holds the uses of memory to its lifetime in stream order. What counts is what the caller has
 * ordered, by streams, events and waiting, and not the order in which the work happens to run.
 */
#ifndef CUDA_DOUBLE_ORDERING_H
#define CUDA_DOUBLE_ORDERING_H

#include "launch.h"
#include "stream.h"

/* The stream's next work uses the region, which may be NULL. */
void ordering_check_use(const struct region *region, const struct stream *stream);

/* Forbids the allocations that the stream's next work would not wait for. */
void ordering_limit_launch(struct launch *launch, const struct stream *stream);

/* The region goes after the stream's work so far, or at once if the stream is NULL. */
void ordering_check_free(struct region *region, const struct stream *stream);

#endif
