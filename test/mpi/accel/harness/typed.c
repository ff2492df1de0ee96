#include "typed.h"

#include "apps/common/fatal.h"
#include "generator.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

enum {
    GUARD_SIZE = 64,
    WIDEST_ACCESS = 16
};

void check_bytes(const char *what, const uint8_t *actual, const uint8_t *expected, size_t size)
{
    if (memcmp(actual, expected, size) == 0)
        return;
    size_t i = 0;
    while (actual[i] == expected[i])
        i++;
    FAIL("byte %zu of %zu of %s is 0x%02x, not 0x%02x", i, size, what, actual[i], expected[i]);
}

static typed_t *create(device_t *device, MPI_Datatype type, int count, uint64_t seed, bool guarded)
{
    typed_t *typed = calloc_or_die(1, sizeof(*typed));
    typed->map = typemap_of(type);
    typed->count = count;
    typed->size = count * typed->map->size;

    /* The origin is always inside, since a cl_mem has no negative offsets. */
    generator_t generator = {.seed = ~seed};
    typemap_range_t range = typemap_range(typed->map, count);
    typed->origin = range.start < 0 ? -range.start : 0;
    typed->allocated = range.end > 0 ? range.end : 1;
    if (guarded) {
        typed->origin = (typed->origin + GUARD_SIZE) / WIDEST_ACCESS * WIDEST_ACCESS;
        typed->origin += draw_one_in(&generator, 2) ? 0 : draw(&generator, WIDEST_ACCESS);
        typed->allocated += GUARD_SIZE;
    }
    typed->allocated += typed->origin;

    typed->mirror = calloc_or_die(typed->allocated, 1);
    pattern_write(typed->mirror, draw(&generator, SIZE_MAX), typed->allocated);
    typed->memory = device_alloc(device, typed->allocated);
    typed_upload(typed);
    typed->mpi = device_mpi_buffer(typed->memory, typed->origin, type);
    return typed;
}

typed_t *typed_create(device_t *device, MPI_Datatype type, int count, uint64_t seed)
{
    return create(device, type, count, seed, pattern_word(seed, 1) % 4 > 0);
}

typed_t *typed_create_unguarded(device_t *device, MPI_Datatype type, int count, uint64_t seed)
{
    return create(device, type, count, seed, false);
}

void typed_upload(typed_t *typed)
{
    device_write(typed->memory, 0, typed->mirror, typed->allocated);
}

void typed_free(typed_t *typed)
{
    device_mpi_buffer_release(&typed->mpi);
    device_free(typed->memory);
    typemap_free(typed->map);
    free(typed->mirror);
    free(typed);
}

static uint8_t *packed_form(const typed_t *typed, const uint8_t *image)
{
    uint8_t *packed = calloc_or_die(typed->size + 1, 1);
    typemap_gather(typed->map, image + typed->origin, packed, typed->size);
    return packed;
}

uint8_t *typed_packed(const typed_t *typed)
{
    return packed_form(typed, typed->mirror);
}

void typed_expect(typed_t *typed, const uint8_t *packed, size_t length)
{
    CHECK(length <= typed->size);
    typemap_scatter(typed->map, typed->mirror + typed->origin, packed, length);
}

void typed_expect_pattern(typed_t *typed, uint64_t seed, size_t length)
{
    uint8_t *packed = calloc_or_die(length + 1, 1);
    pattern_write(packed, seed, length);
    typed_expect(typed, packed, length);
    free(packed);
}

void typed_fill(typed_t *typed, uint64_t seed)
{
    typed_expect_pattern(typed, seed, typed->size);
    typed_upload(typed);
}

static uint8_t *read_image(const typed_t *typed)
{
    uint8_t *image = calloc_or_die(typed->allocated, 1);
    device_read(typed->memory, 0, image, typed->allocated);
    return image;
}

void typed_check(const typed_t *typed)
{
    uint8_t *image = read_image(typed);
    if (memcmp(image, typed->mirror, typed->allocated) != 0) {
        /* A place in the packed form says more, if the fault is in the data. */
        uint8_t *actual = packed_form(typed, image), *expected = typed_packed(typed);
        check_bytes("the data, in packed order,", actual, expected, typed->size);
        free(expected);
        free(actual);
        check_bytes("the allocation, outside the data,", image, typed->mirror, typed->allocated);
    }
    free(image);
}

void typed_check_gaps(typed_t *typed)
{
    uint8_t *image = read_image(typed);
    uint8_t *packed = packed_form(typed, image);
    typed_expect(typed, packed, typed->size);
    free(packed);
    free(image);
    typed_check(typed);
}

void typed_check_pattern(typed_t *typed, uint64_t seed, size_t length)
{
    typed_expect_pattern(typed, seed, length);
    typed_check(typed);
}

static int instances_for(message_t message, MPI_Datatype type)
{
    MPI_Count size;
    MPI_Type_size_c(type, &size);
    return (int) ((message.size + size - 1) / size);
}

typed_t *typed_source(message_t message, MPI_Datatype type)
{
    typed_t *source =
        typed_create(test_device(message.from), type, instances_for(message, type), message.seed);
    CHECK_EQ(source->size, message.size);
    typed_fill(source, message.seed);
    return source;
}

typed_t *typed_target(message_t message, MPI_Datatype type)
{
    int count = instances_for(message, type) + (int) (pattern_word(message.seed, 0) % 2);
    return typed_create(test_device(message.to), type, count, ~message.seed);
}

void typed_sent(message_t message, typed_t *source)
{
    typed_check(source);
    typed_free(source);
    message_expect_send(message);
}

void typed_received(message_t message, typed_t *target, const MPI_Status *status)
{
    message_check_count(message, status);
    typed_check_pattern(target, message.seed, message.size);
    typed_free(target);
    message_expect_receive(message);
}
