/* CUDA's kinds of memory, in a device's primary context. */
#ifndef TEST_CUDA_MEMORY_H
#define TEST_CUDA_MEMORY_H

#include "memory.h"

typedef enum {
    CUDA_ORDINARY,
    CUDA_MANAGED,
    CUDA_POOL,
    CUDA_VMM, /* an allocation lies across the join of two mappings */
    CUDA_PINNED,
    CUDA_REGISTERED,
} cuda_kind_t;

/* If the device lacks the kind, the run is skipped. */
bool test_needs_cuda_memory(device_t *device, cuda_kind_t kind);

memory_t cuda_memory(device_t *device, cuda_kind_t kind);

/* Addresses reserved in granules. Each '#' of the plan is a mapping, and each '.' a hole. */
typedef struct {
    char *base;
    size_t granule;
    const char *plan;
} reservation_t;

/* A granule has at least `size` bytes. */
reservation_t reservation_create(const memory_t *memory, const char *plan, size_t size);
void reservation_free(const memory_t *memory, reservation_t reservation);

#endif
