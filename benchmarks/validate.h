/* Validation: every message gets contents of its own, which the receiver reads back and checks. */
#ifndef BENCHMARKS_VALIDATE_H
#define BENCHMARKS_VALIDATE_H

#include "channel.h"

#include <stdint.h>

/* Both ranks pass the same `round`, and never one that they have used before. */
void validate_fill(struct channel *channel, uint64_t round);

/* Describes the first wrong byte of a run on stderr. */
bool validate_check(struct channel *channel, uint64_t round);

#endif
