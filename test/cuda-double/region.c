#include "region.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "device.h"
#include "driver.h"
#include "range_map.h"
#include "rules.h"
#include "stats.h"

/* Fresh memory must not pass for zeroed, yet a huge allocation must stay untouched. */
#define POISON 0xa5
#define POISONED_BYTES ((size_t) 64 << 10)

static uintptr_t reserved_base;
static size_t reserved_size;

static struct range_map device_side;
static struct range_map host_side;
static struct range_map lost_host_bases;

static void *map_anonymous(size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return memory == MAP_FAILED ? NULL : memory;
}

void regions_reserve_addresses(void)
{
    /* Twice the memory, for fragmentation and for the device addresses of registered memory. */
    reserved_size = 2 * DEVICE_MEMORY * devices_visible();
    reserved_base = (uintptr_t) map_anonymous(reserved_size, PROT_NONE);
    if (!reserved_base)
        give_up("cannot reserve %zu GiB of address space; see ulimit -v", reserved_size >> 30);
}

bool is_device_address(uintptr_t address)
{
    return address - reserved_base < reserved_size;
}

/* The lowest that fits, so that a freed address comes back as soon as it can. 0 if none. */
static uintptr_t find_device_address(size_t size)
{
    uintptr_t address = reserved_base;

    for (size_t i = 0; i < device_side.count; i++) {
        const struct range *taken = &device_side.ranges[i];
        if (taken->base - address >= size)
            return address;
        address = roundup(taken->base + taken->size, DEVICE_ALIGNMENT);
    }
    return reserved_base + reserved_size - address >= size ? address : 0;
}

static char *map_backing(size_t size)
{
    char *backing = map_anonymous(size, PROT_READ | PROT_WRITE);

    if (backing) {
        memset(backing, POISON, MIN(size, POISONED_BYTES));
        madvise(backing, size, MADV_HUGEPAGE); /* page faults would slow the first copy */
    }
    return backing;
}

static enum stat_kind stat_of(const struct region *region)
{
    return region->kind == REGION_DEVICE ? STAT_DEVICE_BYTES : STAT_PINNED_BYTES;
}

static struct region *publish(struct region description)
{
    static unsigned long long last_id;
    struct region *region = allocate(sizeof(*region));

    *region = description;
    region->context = context_current();
    region->id = ++last_id;
    region->references = 1;
    if (is_device_address(region->device_base))
        range_map_insert(&device_side, (struct range){region->device_base, region->size, region});
    if (region->host_base) {
        range_map_insert(&host_side, (struct range){region->host_base, region->size, region});
        range_map_remove(&lost_host_bases, region->host_base);
    }
    stats_add(region->context->device, stat_of(region), region->size);
    return region;
}

struct region *region_allocate_device(size_t size)
{
    uintptr_t address = find_device_address(size);
    char *backing = address ? map_backing(size) : NULL;
    if (!backing)
        return NULL;

    return publish((struct region){
        .kind = REGION_DEVICE,
        .size = size,
        .device_base = address,
        .backing = backing,
    });
}

struct region *region_allocate_host(size_t size, unsigned flags)
{
    char *backing = map_backing(size);
    if (!backing)
        return NULL;
    if (regions_overlap_host((uintptr_t) backing, size))
        rule_broken(RULE_DEAD_MEMORY, "%s: memory near %p was unmapped while still registered",
                    driver_call()->name, (void *) backing);

    return publish((struct region){
        .kind = REGION_HOST_ALLOCATED,
        .size = size,
        .host_base = (uintptr_t) backing,
        .device_base = (uintptr_t) backing,
        .backing = backing,
        .flags = flags,
    });
}

struct region *region_register_host(void *host, size_t size, unsigned flags)
{
    /* Some drivers give registered memory a second address. The double always does. */
    uintptr_t address = 0;
    if (flags & CU_MEMHOSTREGISTER_DEVICEMAP) {
        address = find_device_address(size);
        if (!address)
            return NULL;
    }

    return publish((struct region){
        .kind = REGION_HOST_REGISTERED,
        .size = size,
        .host_base = (uintptr_t) host,
        .device_base = address,
        .backing = host,
        .flags = flags,
    });
}

void region_retain(struct region *region)
{
    if (region)
        region->references++;
}

void region_release(struct region *region)
{
    if (!region || --region->references > 0)
        return;
    if (region->kind != REGION_HOST_REGISTERED)
        munmap(region->backing, region->size);
    free(region);
}

void region_destroy(struct region *region)
{
    range_map_remove(&device_side, region->device_base);
    range_map_remove(&host_side, region->host_base);
    stats_subtract(region->context->device, stat_of(region), region->size);
    region_release(region);
}

static void destroy_owned(const struct range_map *side, const struct context *context)
{
    for (size_t i = side->count; i-- > 0;) {
        struct region *region = side->ranges[i].value;
        if (region->context != context)
            continue;
        if (region->host_base)
            range_map_insert(&lost_host_bases,
                             (struct range){region->host_base, 1, region->context});
        region_destroy(region);
    }
}

void regions_destroy_all(const struct context *context)
{
    destroy_owned(&host_side, context);
    destroy_owned(&device_side, context);
}

struct region *region_find(uintptr_t address)
{
    return range_map_find(is_device_address(address) ? &device_side : &host_side, address, 1);
}

struct region *region_find_live(uintptr_t address)
{
    struct region *region = region_find(address);

    if (!region && is_device_address(address))
        rule_broken(RULE_DEAD_MEMORY,
                    "%s: device address %p was freed, went with its context or was never allocated",
                    driver_call()->name, (void *) address);
    return region;
}

size_t region_offset(const struct region *region, uintptr_t address)
{
    return address - (is_device_address(address) ? region->device_base : region->host_base);
}

bool regions_overlap_host(uintptr_t base, size_t size)
{
    return range_map_find(&host_side, base, size) != NULL;
}

bool region_was_lost(uintptr_t host_base)
{
    return range_map_find(&lost_host_bases, host_base, 1) != NULL;
}
