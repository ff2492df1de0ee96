#include "buffer.h"

#include "apps/common/fatal.h"
#include "check.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GUARD_SIZE = 64,
    /* Buffers of gigabytes are written and read in pieces. A multiple of the pattern's word. */
    PIECE_SIZE = 256 * 1024,
};

/* The finalizer of SplitMix64. */
uint64_t pattern_word(uint64_t seed, uint64_t index)
{
    uint64_t word = (seed + 1) * 0xd1342543de82ef95 + index * 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

static void write_pattern_from(uint8_t *bytes, uint64_t seed, size_t start, size_t length)
{
    uint64_t index = start / sizeof(uint64_t);
    uint64_t word;
    for (; length >= sizeof(word); length -= sizeof(word), bytes += sizeof(word)) {
        word = pattern_word(seed, index++);
        memcpy(bytes, &word, sizeof(word));
    }
    word = pattern_word(seed, index);
    memcpy(bytes, &word, length);
}

void pattern_write(uint8_t *bytes, uint64_t seed, size_t length)
{
    write_pattern_from(bytes, seed, 0, length);
}

/* The bytes [start, end) of an allocation: the pattern of `seed`, or blank. */
struct span {
    size_t start;
    size_t end;
    bool patterned;
    uint64_t seed;
};

static size_t piece_length(struct span span, size_t at)
{
    return span.end - at < PIECE_SIZE ? span.end - at : PIECE_SIZE;
}

static void compose_piece(uint8_t *piece, const buffer_t *buffer, struct span span, size_t at)
{
    if (span.patterned)
        write_pattern_from(piece, span.seed, at - span.start, piece_length(span, at));
    else
        memset(piece, buffer->blank, piece_length(span, at));
}

static void write_span(buffer_t *buffer, struct span span)
{
    static _Thread_local uint8_t piece[PIECE_SIZE];
    for (size_t at = span.start; at < span.end; at += PIECE_SIZE) {
        compose_piece(piece, buffer, span, at);
        device_write(buffer->memory, at, piece, piece_length(span, at));
    }
}

static void check_span(const buffer_t *buffer, struct span span)
{
    static _Thread_local uint8_t expected[PIECE_SIZE];
    static _Thread_local uint8_t actual[PIECE_SIZE];
    for (size_t at = span.start; at < span.end; at += PIECE_SIZE) {
        compose_piece(expected, buffer, span, at);
        device_read(buffer->memory, at, actual, piece_length(span, at));
        if (memcmp(actual, expected, piece_length(span, at)) == 0)
            continue;

        size_t i = 0;
        while (actual[i] == expected[i])
            i++;
        FAIL("byte %lld of a %s buffer of %zu is 0x%02x, not 0x%02x (blank is 0x%02x)",
             (long long) (at + i - buffer->offset), device_kind_name(buffer->kind), buffer->size,
             actual[i], expected[i], buffer->blank);
    }
}

static size_t allocation_size(const buffer_t *buffer)
{
    return buffer->offset + buffer->size + GUARD_SIZE;
}

buffer_t *buffer_create(device_t *device, size_t size)
{
    static atomic_uint created;
    unsigned number = created++;

    buffer_t *buffer = calloc_or_die(1, sizeof(*buffer));
    buffer->kind = device_kind(device);
    buffer->offset = GUARD_SIZE + number % 17;
    buffer->size = size;
    /* If both ends had the same guards, copying too much would change nothing. */
    buffer->blank = (uint8_t) pattern_word(getpid(), number);
    buffer->memory = device_alloc(device, allocation_size(buffer));
    buffer->mpi = device_mpi_buffer(buffer->memory, buffer->offset, MPI_BYTE);
    write_span(buffer, (struct span){.end = allocation_size(buffer)});
    return buffer;
}

void buffer_free(buffer_t *buffer)
{
    device_mpi_buffer_release(&buffer->mpi);
    device_free(buffer->memory);
    free(buffer);
}

void buffer_fill(buffer_t *buffer, uint64_t seed, size_t length)
{
    CHECK(length <= buffer->size);
    write_span(buffer, (struct span){buffer->offset, buffer->offset + length, true, seed});
}

static void check_blank_around(const buffer_t *buffer, size_t length)
{
    check_span(buffer, (struct span){.end = buffer->offset});
    check_span(buffer,
               (struct span){.start = buffer->offset + length, .end = allocation_size(buffer)});
}

void buffer_check(const buffer_t *buffer, uint64_t seed, size_t length)
{
    CHECK(length <= buffer->size);
    check_span(buffer, (struct span){buffer->offset, buffer->offset + length, true, seed});
    check_blank_around(buffer, length);
}

void buffer_check_blank(const buffer_t *buffer)
{
    check_span(buffer, (struct span){.end = allocation_size(buffer)});
}

void buffer_check_guards(const buffer_t *buffer)
{
    check_blank_around(buffer, buffer->size);
}
