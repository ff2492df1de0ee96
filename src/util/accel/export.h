/* Letting other processes of the node map our allocations, and noticing when those are freed.
 * An importer is whatever the caller knows that process by. */

#ifndef UTIL_ACCEL_EXPORT_H
#define UTIL_ACCEL_EXPORT_H

#include "util/accel/accel.h"
#include "util/routes.h"

/* A device as every process knows it, whichever devices each can see. */
typedef struct {
    char uuid[16];
    uint64_t memory_size;
} accel_gpu_t;

/* An allocation, as another process needs to know it. */
typedef struct {
    uint64_t id;          /* never used again by this process */
    uint64_t start, size; /* in this process */
    uint64_t api;
    accel_gpu_t gpu;
    char handle[64];
} accel_export_t;

/* `revoke` is called for each importer of an allocation that has been freed. */
void accel_exports_init(void (*revoke)(void *importer, uint64_t id));
void accel_exports_finalize(void);

accel_obstacle_t accel_export(const accel_buffer_t *buffer, void *importer, accel_export_t *export);

/* For one from another process. The layout's offsets are that process's addresses. */
bool accel_export_is_sound(const accel_export_t *export);
bool accel_export_holds(const accel_export_t *export, const layout_t *layout);

/* Looks for freed allocations if it is time to. Cheap enough for every message. */
void accel_exports_review(void);

#endif
