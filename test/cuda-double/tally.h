/* Call counters and planned failures, one per function whatever its ABI. */
#ifndef CUDA_DOUBLE_TALLY_H
#define CUDA_DOUBLE_TALLY_H

#include <stdbool.h>
#include <stdint.h>

#include "api/types.h"

struct failure {
    uint64_t countdown; /* 1 fails the next call; 0 is no plan */
    bool repeats;
    CUresult error;
};

struct tally {
    const char *name;
    uint64_t calls;
    struct failure failure;
};

/* NULL if the double has no such function. */
struct tally *tally_find(const char *name);

/* Counts a call and returns the error planned for it, if any. */
CUresult tally_count(struct tally *tally);

uint64_t tallies_sum(void);
void tallies_reset_calls(void);
void tallies_clear_failures(void);

#endif
