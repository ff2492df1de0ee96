/*
 * The unified address space: every range of memory that the driver knows.
 *
 * Device addresses lie in one inaccessible reservation, so the host faults on them. The bytes
 * live in a separate mapping, the region's backing.
 */
#ifndef CUDA_DOUBLE_REGION_H
#define CUDA_DOUBLE_REGION_H

#include <stdbool.h>
#include <stdint.h>

#include "context.h"

enum region_kind {
    REGION_DEVICE,
    REGION_HOST_ALLOCATED,
    REGION_HOST_REGISTERED,
};

struct region {
    enum region_kind kind;
    size_t size;
    uintptr_t host_base;   /* 0 if the host cannot address it */
    uintptr_t device_base; /* 0 if the device cannot */
    char *backing;
    struct context *context;
    unsigned long long id;
    unsigned flags; /* as given to cuMemHostAlloc or cuMemHostRegister */
    bool sync_memops;
    unsigned references; /* one for the address space, and one per transfer in flight */
};

void regions_reserve_addresses(void);

/* New regions belong to the current context. NULL means out of memory. */
struct region *region_allocate_device(size_t size);
struct region *region_allocate_host(size_t size, unsigned flags);
struct region *region_register_host(void *host, size_t size, unsigned flags);

/* Frees the addresses at once, and the backing when the last transfer is over. */
void region_destroy(struct region *region);
void regions_destroy_all(const struct context *context);

void region_retain(struct region *region);
void region_release(struct region *region);

/* The region that holds an address of either side, or NULL. */
struct region *region_find(uintptr_t address);
size_t region_offset(const struct region *region, uintptr_t address);
bool regions_overlap_host(uintptr_t base, size_t size);

/* Like region_find, but a device address that is not allocated breaks a rule. */
struct region *region_find_live(uintptr_t address);

/* Whether pinned memory started here and went with its context. */
bool region_was_lost(uintptr_t host_base);

bool is_device_address(uintptr_t address);

#endif
