/* Repeatable random numbers, and the seed and length of a random test. */
#ifndef TEST_GENERATOR_H
#define TEST_GENERATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t seed;
    uint64_t drawn;
} generator_t;

/* From 0 to limit - 1. */
size_t draw(generator_t *generator, size_t limit);
/* Both ends are included. */
long draw_between(generator_t *generator, long least, long most);
bool draw_one_in(generator_t *generator, size_t odds);

/* Collective. TEST_SEED, or else the time; rank 0 prints it. */
uint64_t test_seed(void);
/* TEST_ROUNDS, if it is set. */
int test_rounds(int otherwise);

#endif
