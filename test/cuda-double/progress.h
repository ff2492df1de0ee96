/*
 * Does enqueued work, on the thread that asks about it and no sooner. Work that the awaited
 * operations do not depend on stays undone, so a missing synchronisation shows.
 *
 * Both functions consume the list, drop the lock at times, and return a sticky error if one occurs.
 */
#ifndef CUDA_DOUBLE_PROGRESS_H
#define CUDA_DOUBLE_PROGRESS_H

#include "timeline.h"

CUresult progress_wait(struct op_list awaited);

/* Never waits: CUDA_ERROR_NOT_READY if the model says that the work is still under way. */
CUresult progress_poll(struct op_list awaited);

#endif
