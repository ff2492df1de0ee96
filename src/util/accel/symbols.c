#include "util/accel/symbols.h"

#include <dlfcn.h>
#include <string.h>

accel_status_t accel_load_symbols(const char *soname, int flags, const accel_symbol_t symbols[],
                                  size_t count, void *table)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL | flags);

    if (!library) {
        const char *why = dlerror();
        return accel_fail(ACCEL_ERR_UNSUPPORTED, "cannot load %s", why ? why : soname);
    }
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);

        if (!function && !symbols[i].is_optional) {
            dlclose(library);
            accel_warn("ignoring %s, which has no %s", soname, symbols[i].name);
            return accel_fail(ACCEL_ERR_UNSUPPORTED, "%s has no %s", soname, symbols[i].name);
        }
        memcpy((char *) table + symbols[i].offset, &function, sizeof(function));
    }
    return ACCEL_OK;
}
