/*
 * MPI's type constructors as expressions that nest, in either their plain or their `large` form.
 * All but build_list() release the member. The results are not committed.
 */
#ifndef TEST_TYPE_BUILDERS_H
#define TEST_TYPE_BUILDERS_H

#include <mpi.h>
#include <stdbool.h>

typedef enum {
    LIST_INDEXED,
    LIST_HINDEXED,
    LIST_INDEXED_BLOCK,
    LIST_HINDEXED_BLOCK,
    LIST_STRUCT,
    LIST_FORM_COUNT
} list_form_t;

enum {
    DARRAY_DIMENSIONS = 3
};

typedef struct {
    int processes;
    int rank;
    int dimensions;
    MPI_Count sizes[DARRAY_DIMENSIONS];
    int distributions[DARRAY_DIMENSIONS];
    int blocks[DARRAY_DIMENSIONS];
    int grid[DARRAY_DIMENSIONS];
    int order;
} darray_t;

MPI_Datatype build_dup(MPI_Datatype member);
MPI_Datatype build_resized(MPI_Datatype member, MPI_Aint lower_bound, MPI_Aint extent, bool large);
MPI_Datatype build_contiguous(MPI_Count count, MPI_Datatype member, bool large);
MPI_Datatype build_vector(MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype member,
                          bool large);
MPI_Datatype build_hvector(MPI_Count count, MPI_Count length, MPI_Aint stride, MPI_Datatype member,
                           bool large);
MPI_Datatype build_subarray(int dimensions, const MPI_Count *sizes, const MPI_Count *lengths,
                            const MPI_Count *starts, int order, MPI_Datatype member, bool large);
MPI_Datatype build_darray(const darray_t *array, MPI_Datatype member, bool large);

/* Only a struct reads more than one member, and the _BLOCK forms read one length. */
MPI_Datatype build_list(list_form_t form, int count, const MPI_Count *lengths,
                        const MPI_Count *places, const MPI_Datatype *members, bool large);

MPI_Datatype type_committed(MPI_Datatype type);

#endif
