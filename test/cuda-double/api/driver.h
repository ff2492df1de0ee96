/* Prototypes of the exported functions, under their versioned names. */
#ifndef CUDA_DOUBLE_API_DRIVER_H
#define CUDA_DOUBLE_API_DRIVER_H

#include "types.h"

#pragma GCC visibility push(default)

#define FUNCTION(name, suffix, since, needs, handler, parameters, arguments)                       \
    CUresult name##suffix parameters;
#define STREAM_FUNCTION(name, suffix, per_thread, since, needs, handler, parameters, arguments)    \
    CUresult name##suffix parameters;                                                              \
    CUresult name##suffix##per_thread parameters;
#define REFUSED(name, suffix, since, error, parameters) CUresult name##suffix parameters;
#define OLD_ABI(name, since) CUresult name(void);
#include "functions.def"

#pragma GCC visibility pop

#endif
