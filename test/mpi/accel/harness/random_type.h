/* Random nested datatypes, from every constructor. typemap_of() gives the model of one. */
#ifndef TEST_RANDOM_TYPE_H
#define TEST_RANDOM_TYPE_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    /* These three decide the signature. */
    uint64_t seed;
    size_t size;       /* what to aim at; most types are smaller, and a few are empty */
    MPI_Datatype leaf; /* the only predefined type to use, or 0 for a mixture */

    /* These decide the constructors, and where the elements lie. */
    uint64_t placement;
    bool may_overlap; /* otherwise no byte is named twice, whatever the count */
} type_plan_t;

/* A committed derived type. Its data may lie before the buffer, and its extent may be negative. */
MPI_Datatype random_type(type_plan_t plan);

/* A predefined type, for a plan's `leaf`. */
MPI_Datatype random_leaf(uint64_t seed);

#endif
