#include "validate.h"

#include "fatal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SENDERS_GAP = 0xa5,
    RECEIVERS_GAP = 0 /* as its lane was opened */
};

static uint64_t scramble(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15U; /* 2^64 over the golden ratio */
    return value ^ (value >> 32);
}

/* Stale, misplaced, swapped and reflected data all differ from this. */
static void write_pattern(unsigned char *bytes, size_t size, uint64_t round, int message,
                          int receiver)
{
    uint64_t seed = scramble(scramble(round) + 2 * (uint64_t) message + (uint64_t) receiver);
    size_t whole = size - size % sizeof(uint64_t);

    for (size_t offset = 0; offset < whole; offset += sizeof(uint64_t)) {
        uint64_t word = scramble(seed + offset);
        memcpy(bytes + offset, &word, sizeof(word));
    }
    uint64_t last = scramble(seed + whole);
    memcpy(bytes + whole, &last, size - whole);
}

/* The bytes that a message spans in its lane. */
static size_t span_of(const struct channel *channel)
{
    return channel->layout ? layout_extent(channel->layout) : (size_t) channel->size;
}

/* Writes those bytes, with `gap` in the gaps of a layout. */
static void compose(unsigned char *bytes, const struct channel *channel, uint64_t round,
                    int message, int receiver, int gap)
{
    size_t size = (size_t) channel->size;
    if (!channel->layout) {
        write_pattern(bytes, size, round, message, receiver);
        return;
    }

    unsigned char *packed = calloc_or_die(size, 1);
    write_pattern(packed, size, round, message, receiver);
    memset(bytes, gap, span_of(channel));
    layout_scatter(channel->layout, packed, bytes);
    free(packed);
}

void validate_fill(struct channel *channel, uint64_t round)
{
    size_t size = span_of(channel);
    unsigned char *bytes = calloc_or_die(size, 1);

    for (int i = 0; i < channel->out.count; i++) {
        compose(bytes, channel, round, i, channel->peer, SENDERS_GAP);
        device_write(channel->out.buffer, lane_offset(&channel->out, i), bytes, size);
    }
    free(bytes);
}

static void describe_difference(const unsigned char *actual, const unsigned char *expected,
                                size_t size, int rank)
{
    static bool described;
    if (described)
        return;
    described = true;

    size_t at = 0;
    while (at < size - 1 && actual[at] == expected[at])
        at++;
    fprintf(stderr, "%s: rank %d: byte %zu of a buffer of %zu is 0x%02x, but should be 0x%02x\n",
            program_invocation_short_name, rank, at, size, actual[at], expected[at]);
}

bool validate_check(struct channel *channel, uint64_t round)
{
    int rank = 1 - channel->peer;
    size_t size = span_of(channel);
    unsigned char *expected = calloc_or_die(size, 1);
    unsigned char *actual = calloc_or_die(size, 1);
    bool valid = true;

    for (int i = 0; valid && i < channel->in.count; i++) {
        compose(expected, channel, round, i, rank, RECEIVERS_GAP);
        device_read(channel->in.buffer, lane_offset(&channel->in, i), actual, size);
        valid = memcmp(actual, expected, size) == 0;
    }
    if (!valid)
        describe_difference(actual, expected, size, rank);

    free(actual);
    free(expected);
    return valid;
}
