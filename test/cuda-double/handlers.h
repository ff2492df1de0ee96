/* The functions behind the entry points. Each runs with the driver lock held. */
#ifndef CUDA_DOUBLE_HANDLERS_H
#define CUDA_DOUBLE_HANDLERS_H

#include "api/types.h"

#define FUNCTION(name, suffix, since, needs, handler, parameters, arguments)                       \
    CUresult handler parameters;
#define STREAM_FUNCTION(name, suffix, per_thread, since, needs, handler, parameters, arguments)    \
    CUresult handler parameters;
#define REFUSED(name, suffix, since, error, parameters)
#define OLD_ABI(name, since)
#include "api/functions.def"

#endif
