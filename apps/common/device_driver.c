/* Loading a driver at run time, so that programs build and start without one. */
#include "device_backend.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void device_driver_set_unavailable(struct device_driver *driver, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(driver->why_unavailable, sizeof(driver->why_unavailable), format, args);
    va_end(args);
}

bool device_driver_load(struct device_driver *driver, const char *soname,
                        const struct device_symbol *symbols, size_t symbol_count)
{
    /* Never closed: drivers keep threads and exit handlers. */
    driver->library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!driver->library) {
        device_driver_set_unavailable(driver, "%s", dlerror());
        return false;
    }

    for (size_t i = 0; i < symbol_count; i++) {
        void *address = dlsym(driver->library, symbols[i].name);
        if (!address) {
            device_driver_set_unavailable(driver, "%s has no %s", soname, symbols[i].name);
            return false;
        }
        memcpy(symbols[i].function, &address, sizeof(address));
    }
    return true;
}
