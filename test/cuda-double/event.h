/* Events: each names the marker that was last recorded for it. */
#ifndef CUDA_DOUBLE_EVENT_H
#define CUDA_DOUBLE_EVENT_H

#include "context.h"

void events_destroy_all(const struct context *context);

#endif
