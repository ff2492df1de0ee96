/*
 * Buffers that a datatype describes. Each has a host mirror of its whole allocation, which the
 * model keeps up to date, so a check covers the gaps and the guards as well as the data.
 */
#ifndef TEST_TYPED_H
#define TEST_TYPED_H

#include "message.h"
#include "typemap.h"

typedef struct {
    device_buffer_t *memory;
    uint8_t *mirror;
    size_t allocated;
    size_t origin; /* where the buffer argument points, in `memory` and in `mirror` */
    typemap_t *map;
    int count;
    size_t size; /* packed */
    device_mpi_buffer_t mpi;
} typed_t;

/* The buffer, count and datatype arguments. */
#define ELEMENTS_OF(typed) (typed)->mpi.buf, (typed)->count, (typed)->mpi.type

/* Filled with noise. The seed also picks the alignment and whether there are guards. */
typed_t *typed_create(device_t *device, MPI_Datatype type, int count, uint64_t seed);
typed_t *typed_create_unguarded(device_t *device, MPI_Datatype type, int count, uint64_t seed);
void typed_free(typed_t *typed);

/* The packed form of what the buffer should hold, for the caller to free. */
uint8_t *typed_packed(const typed_t *typed);

/* Notes that the packed form should now start with these bytes, or with the seed's pattern. */
void typed_expect(typed_t *typed, const uint8_t *packed, size_t length);
void typed_expect_pattern(typed_t *typed, uint64_t seed, size_t length);

/* Writes the mirror to the device. */
void typed_upload(typed_t *typed);
/* Makes the packed form the seed's pattern. */
void typed_fill(typed_t *typed, uint64_t seed);

/* Fails unless the whole allocation equals the mirror. */
void typed_check(const typed_t *typed);
/* The same, after typed_expect_pattern(). */
void typed_check_pattern(typed_t *typed, uint64_t seed, size_t length);
/* The same, but the data may be anything, as after a failed receive. The mirror learns it. */
void typed_check_gaps(typed_t *typed);

/*
 * As in message.h, for a message that fills whole instances of the sender's type. A target has as
 * many instances as the message needs, and often one more.
 */
typed_t *typed_source(message_t message, MPI_Datatype type);
typed_t *typed_target(message_t message, MPI_Datatype type);
void typed_sent(message_t message, typed_t *source);
void typed_received(message_t message, typed_t *target, const MPI_Status *status);

/* Fails at the first byte that differs. */
void check_bytes(const char *what, const uint8_t *actual, const uint8_t *expected, size_t size);

#endif
