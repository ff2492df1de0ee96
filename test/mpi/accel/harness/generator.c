#include "generator.h"

#include "harness.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

size_t draw(generator_t *generator, size_t limit)
{
    return pattern_word(generator->seed, generator->drawn++) % limit;
}

long draw_between(generator_t *generator, long least, long most)
{
    return least + (long) draw(generator, most - least + 1);
}

bool draw_one_in(generator_t *generator, size_t odds)
{
    return draw(generator, odds) == 0;
}

static uint64_t number_from_environment(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

uint64_t test_seed(void)
{
    uint64_t seed = number_from_environment("TEST_SEED", time(NULL));
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (world_rank == 0)
        printf("TEST_SEED=%" PRIu64 "\n", seed);
    fflush(stdout);
    return seed;
}

int test_rounds(int otherwise)
{
    return (int) number_from_environment("TEST_ROUNDS", otherwise);
}
