/* Buffers of any kind of memory, at odd addresses inside their allocations and between guards. */
#ifndef TEST_BUFFER_H
#define TEST_BUFFER_H

#include "apps/common/device.h"

#include <stdint.h>

typedef struct {
    device_buffer_t *memory;
    device_kind_t kind;
    size_t offset; /* of the first byte in `memory` */
    size_t size;
    uint8_t blank; /* the guards' value, and that of every byte at first */
    device_mpi_buffer_t mpi;
} buffer_t;

/* The buffer, count and datatype arguments for all its bytes. */
#define BYTES_OF(buffer) (buffer)->mpi.buf, (int) (buffer)->size, (buffer)->mpi.type

buffer_t *buffer_create(device_t *device, size_t size);
void buffer_free(buffer_t *buffer);

/* Writes the first `length` bytes of the seed's pattern. */
void buffer_fill(buffer_t *buffer, uint64_t seed, size_t length);

/* Fails unless the first `length` bytes are the pattern's and all others are still blank. */
void buffer_check(const buffer_t *buffer, uint64_t seed, size_t length);
void buffer_check_blank(const buffer_t *buffer);
void buffer_check_guards(const buffer_t *buffer);

/* Patterns never repeat, so a misplaced or stale chunk shows. */
uint64_t pattern_word(uint64_t seed, uint64_t index);
void pattern_write(uint8_t *bytes, uint64_t seed, size_t length);

#endif
