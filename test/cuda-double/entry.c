/* The exported functions: each one brackets its handler with the checks that all calls share. */
#include "api/driver.h"
#include "driver.h"
#include "handlers.h"
#include "rules.h"

#define LIKELY(condition) __builtin_expect((condition), true)

/* Host-only programs query every pointer, so the answer before cuInit must cost nothing. */
#define ENTRY_POINT(symbol, function, requirement, is_per_thread, invocation)                      \
    CUresult symbol                                                                                \
    {                                                                                              \
        static struct call call = {                                                                \
            .name = (function), .needs = (requirement), .per_thread_stream = (is_per_thread)};     \
        if ((requirement) != NEEDS_NOTHING && LIKELY(driver_state == DRIVER_UNINITIALIZED))        \
            return CUDA_ERROR_NOT_INITIALIZED;                                                     \
        CUresult result = driver_enter(&call);                                                     \
        if (result == CUDA_SUCCESS)                                                                \
            result = (invocation);                                                                 \
        driver_unlock();                                                                           \
        return result;                                                                             \
    }

#define FUNCTION(name, suffix, since, needs, handler, parameters, arguments)                       \
    ENTRY_POINT(name##suffix parameters, #name, needs, false, handler arguments)

#define STREAM_FUNCTION(name, suffix, per_thread, since, needs, handler, parameters, arguments)    \
    ENTRY_POINT(name##suffix parameters, #name, needs, false, handler arguments)                   \
    ENTRY_POINT(name##suffix##per_thread parameters, #name, needs, true, handler arguments)

#define REFUSED(name, suffix, since, error, parameters)                                            \
    ENTRY_POINT(name##suffix parameters, #name, NEEDS_HEALTH, false, error)

#define OLD_ABI(name, since)                                                                       \
    CUresult name(void)                                                                            \
    {                                                                                              \
        rule_broken(RULE_OLD_ABI, "%s was called by its bare name; use %s_v2", #name, #name);      \
    }

#pragma GCC diagnostic ignored "-Wunused-parameter" /* of the refused functions */
#include "api/functions.def"
