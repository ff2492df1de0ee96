#include "util/accel/gate.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stddef.h>
#include <stdio.h>

static void *const gate_closed = NULL;
static void *const gate_ajar = (void *) &gate_ajar;
static void *const gate_open = (void *) &gate_open;

void *const volatile *accel_gate = &gate_closed;

/* A reference to the watched library, so that its link_map outlives a dlclose. */
static void *watched;

static int copy_name(struct dl_phdr_info *library, size_t size, void *name)
{
    (void) size;
    snprintf(name, PATH_MAX, "%s", library->dlpi_name);
    return 0;
}

void accel_gate_watch(void)
{
    char last[PATH_MAX];
    struct link_map *map;

    dl_iterate_phdr(copy_name, last);
    watched = dlopen(last, RTLD_LAZY | RTLD_NOLOAD);
    if (watched && dlinfo(watched, RTLD_DI_LINKMAP, &map) == 0)
        accel_gate = (void *const volatile *) &map->l_next;
    else
        accel_gate_set_ajar();
}

void accel_gate_set_ajar(void)
{
    accel_gate = &gate_ajar;
}

void accel_gate_open(void)
{
    accel_gate = &gate_open;
}

bool accel_gate_is_open(void)
{
    return accel_gate == &gate_open;
}

void accel_gate_close(void)
{
    accel_gate = &gate_closed;
    if (watched)
        dlclose(watched);
    watched = NULL;
}

static int copy_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void) size;
    *(unsigned long long *) count = library->dlpi_adds;
    return 1;
}

bool accel_libraries_changed(unsigned long long *seen)
{
    unsigned long long before = *seen;

    dl_iterate_phdr(copy_load_count, seen);
    return *seen != before;
}
