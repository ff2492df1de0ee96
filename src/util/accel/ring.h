/* A few slots that the processes of a node share: one device writes a slot, and another reads it.
 *
 * Each process sends through a ring of its own, and maps the rings of those that send to it.
 * Its own, and each that it pins, are set aside from the pool.
 */

#ifndef UTIL_ACCEL_RING_H
#define UTIL_ACCEL_RING_H

#include "util/accel/accel.h"
#include "util/routes.h"
#include "util/shared_segment.h"

enum {
    ACCEL_RING_SLOTS = 6,
    ACCEL_NO_SLOT = -1,
};

typedef struct accel_ring accel_ring_t;

/* What another process needs. */
typedef struct {
    shared_segment_key_t segment;
    uint64_t slot_size;
} accel_ring_key_t;

/* Makes it the first time, to suit that buffer. It lasts until accel_finalize.
 * Here and below, a buffer may be NULL or closed, for host memory. */
accel_obstacle_t accel_ring_own(const accel_buffer_t *buffer, accel_ring_t **ring);
accel_ring_key_t accel_ring_key(const accel_ring_t *ring);
bool accel_ring_key_is_sound(const accel_ring_key_t *key);
accel_obstacle_t accel_ring_open(const accel_ring_key_t *key, accel_ring_t **ring);
/* Of another process, and not in use. */
void accel_ring_close(accel_ring_t *ring);

/* Before a transfer. Pins the ring, if the buffer is on a device that can. */
accel_obstacle_t accel_ring_prepare(accel_ring_t *ring, const accel_buffer_t *buffer);

/* In what chunks to send `size` bytes. One may take several adjacent slots, and goes by the first.
 */
size_t accel_ring_chunk_size(const accel_ring_t *ring, const accel_buffer_t *buffer, size_t size);
size_t accel_ring_slots_for(const accel_ring_t *ring, size_t size);

char *accel_ring_slot(const accel_ring_t *ring, int slot);

/* accel_copy_start, with a slot for the host memory. */
accel_status_t accel_ring_copy_start(const accel_ring_t *ring, int slot, accel_buffer_t *buffer,
                                     accel_direction_t direction, size_t offset, size_t size,
                                     accel_copy_t *copy);

/* The owner takes a slot, fills it and tells a reader, who vacates it. Then it is released. */
int accel_ring_take(accel_ring_t *ring, size_t size);
void accel_ring_vacate(accel_ring_t *ring, int slot);
bool accel_ring_is_vacated(const accel_ring_t *ring, int slot);
void accel_ring_release(accel_ring_t *ring, int slot, size_t size);

/* Seconds since a slot was last taken, released or first seen to be vacated. */
double accel_ring_stalled_for(accel_ring_t *ring);

/* Makes and pins the own ring now, since that cannot be done while a queue is parked. */
void accel_ring_provide(accel_device_t *device);

/* For the device layer. */
void accel_rings_unpin(const accel_device_t *device);
void accel_rings_close(void);

#endif
