#include "util/accel/gate.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stddef.h>

/* A part of glibc that has no code to speak of, and that programs hardly ever load. Holding one
 * of the application's own libraries instead would keep it from being unloaded. */
#define SENTINEL "libanl.so.1"

typedef void *const volatile *gate_t;

static void *const gate_closed = NULL;
static void *const gate_ajar = (void *) &gate_ajar;
void *const accel_gate_when_open = (void *) &accel_gate_when_open;

gate_t accel_gate = &gate_closed;

static struct {
    pthread_mutex_t lock;
    void *sentinel;
    gate_t next_library; /* &gate_ajar if there is no sentinel */
    unsigned long long loads;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .next_library = &gate_ajar};

static void set_unless_open(gate_t value)
{
    gate_t present = __atomic_load_n(&accel_gate, __ATOMIC_RELAXED);

    /* Only opening can come in between. */
    if (present != &accel_gate_when_open)
        __atomic_compare_exchange_n(&accel_gate, &present, value, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_RELAXED);
}

static int copy_load_count(struct dl_phdr_info *library, size_t size, void *count)
{
    (void) size;
    *(unsigned long long *) count = library->dlpi_adds;
    return 1;
}

static unsigned long long count_loads(void)
{
    unsigned long long count = 0;

    dl_iterate_phdr(copy_load_count, &count);
    return count;
}

static void drop_sentinel(void)
{
    if (watch.sentinel)
        dlclose(watch.sentinel);
    watch.sentinel = NULL;
    watch.next_library = &gate_ajar;
}

/* If it is missing, or the application holds it in place, the gate merely stays ajar. */
static void move_sentinel_to_the_end(void)
{
    struct link_map *map;

    drop_sentinel();
    watch.sentinel = dlopen(SENTINEL, RTLD_LAZY | RTLD_LOCAL);
    if (watch.sentinel && dlinfo(watch.sentinel, RTLD_DI_LINKMAP, &map) == 0)
        watch.next_library = (gate_t) &map->l_next;
}

void accel_gate_search(bool (*find)(void))
{
    pthread_mutex_lock(&watch.lock);
    if (*watch.next_library && count_loads() != watch.loads) {
        /* In this order, a library that another thread is loading cannot be missed. */
        set_unless_open(&gate_ajar);
        move_sentinel_to_the_end();
        watch.loads = count_loads();
        if (!find())
            set_unless_open(watch.next_library);
    }
    pthread_mutex_unlock(&watch.lock);
}

void accel_gate_open(void)
{
    __atomic_store_n(&accel_gate, &accel_gate_when_open, __ATOMIC_SEQ_CST);
}

void accel_gate_close(void)
{
    accel_gate = &gate_closed;
    drop_sentinel();
    watch.loads = 0;
}
