/* cuGetProcAddress: picks a function's ABI by the CUDA version that the caller names. */
#include <stdbool.h>
#include <string.h>

#include "api/driver.h"
#include "driver.h"
#include "handlers.h"

static const struct symbol {
    const char *name;
    int since;
    void *address;
    void *per_thread_address;
} symbols[] = {
#define FUNCTION(name, suffix, since, ...) {#name, since, name##suffix, name##suffix},
#define STREAM_FUNCTION(name, suffix, per_thread, since, ...)                                      \
    {#name, since, name##suffix, name##suffix##per_thread},
#define REFUSED(name, suffix, since, ...) {#name, since, name##suffix, name##suffix},
#define OLD_ABI(name, since) {#name, since, name, name},
#include "api/functions.def"
    {0},
};

CUresult symbol_lookup(const char *name, void **address, int version, uint64_t flags,
                       CUdriverProcAddressQueryResult *status)
{
    if (!name || !address || version > DRIVER_VERSION ||
        flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;

    CUdriverProcAddressQueryResult outcome = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    const struct symbol *best = NULL;
    for (const struct symbol *symbol = symbols; symbol->name; symbol++) {
        if (strcmp(symbol->name, name) != 0)
            continue;
        outcome = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (symbol->since <= version && (!best || symbol->since > best->since))
            best = symbol;
    }

    *address = NULL;
    if (best) {
        bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
        *address = per_thread ? best->per_thread_address : best->address;
        outcome = CU_GET_PROC_ADDRESS_SUCCESS;
    }
    if (status)
        *status = outcome;
    return CUDA_SUCCESS;
}
