/* Filling a table of function pointers from a driver library. */

#ifndef UTIL_ACCEL_SYMBOLS_H
#define UTIL_ACCEL_SYMBOLS_H

#include "util/status.h"

#include <stdbool.h>

typedef struct {
    const char *name;
    size_t offset; /* of its pointer in the table */
    bool is_optional;
} accel_symbol_t;

/* `flags` are added to dlopen's. On success the library stays loaded for good:
 * drivers have threads and exit handlers, and do not survive being unloaded. */
accel_status_t accel_load_symbols(const char *soname, int flags, const accel_symbol_t symbols[],
                                  size_t count, void *table);

#endif
