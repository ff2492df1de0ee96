#include "type_builders.h"

#include "apps/common/fatal.h"
#include "typemap.h"

#include <stdlib.h>

static int *as_ints(const MPI_Count *counts, int length)
{
    int *ints = calloc_or_die(length + 1, sizeof(*ints));
    for (int i = 0; i < length; i++)
        ints[i] = (int) counts[i];
    return ints;
}

static MPI_Aint *as_addresses(const MPI_Count *counts, int length)
{
    MPI_Aint *addresses = calloc_or_die(length + 1, sizeof(*addresses));
    for (int i = 0; i < length; i++)
        addresses[i] = counts[i];
    return addresses;
}

MPI_Datatype build_dup(MPI_Datatype member)
{
    MPI_Datatype type;
    MPI_Type_dup(member, &type);
    type_release(member);
    return type;
}

MPI_Datatype build_resized(MPI_Datatype member, MPI_Aint lower_bound, MPI_Aint extent, bool large)
{
    MPI_Datatype type;
    if (large)
        MPI_Type_create_resized_c(member, lower_bound, extent, &type);
    else
        MPI_Type_create_resized(member, lower_bound, extent, &type);
    type_release(member);
    return type;
}

MPI_Datatype build_contiguous(MPI_Count count, MPI_Datatype member, bool large)
{
    MPI_Datatype type;
    if (large)
        MPI_Type_contiguous_c(count, member, &type);
    else
        MPI_Type_contiguous((int) count, member, &type);
    type_release(member);
    return type;
}

MPI_Datatype build_vector(MPI_Count count, MPI_Count length, MPI_Count stride, MPI_Datatype member,
                          bool large)
{
    MPI_Datatype type;
    if (large)
        MPI_Type_vector_c(count, length, stride, member, &type);
    else
        MPI_Type_vector((int) count, (int) length, (int) stride, member, &type);
    type_release(member);
    return type;
}

MPI_Datatype build_hvector(MPI_Count count, MPI_Count length, MPI_Aint stride, MPI_Datatype member,
                           bool large)
{
    MPI_Datatype type;
    if (large)
        MPI_Type_create_hvector_c(count, length, stride, member, &type);
    else
        MPI_Type_create_hvector((int) count, (int) length, stride, member, &type);
    type_release(member);
    return type;
}

MPI_Datatype build_subarray(int dimensions, const MPI_Count *sizes, const MPI_Count *lengths,
                            const MPI_Count *starts, int order, MPI_Datatype member, bool large)
{
    MPI_Datatype type;
    if (large) {
        MPI_Type_create_subarray_c(dimensions, sizes, lengths, starts, order, member, &type);
    } else {
        int *int_sizes = as_ints(sizes, dimensions);
        int *int_lengths = as_ints(lengths, dimensions);
        int *int_starts = as_ints(starts, dimensions);
        MPI_Type_create_subarray(dimensions, int_sizes, int_lengths, int_starts, order, member,
                                 &type);
        free(int_starts);
        free(int_lengths);
        free(int_sizes);
    }
    type_release(member);
    return type;
}

MPI_Datatype build_darray(const darray_t *array, MPI_Datatype member, bool large)
{
    MPI_Datatype type;
    if (large) {
        MPI_Type_create_darray_c(array->processes, array->rank, array->dimensions, array->sizes,
                                 array->distributions, array->blocks, array->grid, array->order,
                                 member, &type);
    } else {
        int *sizes = as_ints(array->sizes, array->dimensions);
        MPI_Type_create_darray(array->processes, array->rank, array->dimensions, sizes,
                               array->distributions, array->blocks, array->grid, array->order,
                               member, &type);
        free(sizes);
    }
    type_release(member);
    return type;
}

static MPI_Datatype large_list(list_form_t form, int count, const MPI_Count *lengths,
                               const MPI_Count *places, const MPI_Datatype *members)
{
    MPI_Datatype type;
    if (form == LIST_INDEXED)
        MPI_Type_indexed_c(count, lengths, places, members[0], &type);
    else if (form == LIST_HINDEXED)
        MPI_Type_create_hindexed_c(count, lengths, places, members[0], &type);
    else if (form == LIST_INDEXED_BLOCK)
        MPI_Type_create_indexed_block_c(count, lengths[0], places, members[0], &type);
    else if (form == LIST_HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block_c(count, lengths[0], places, members[0], &type);
    else
        MPI_Type_create_struct_c(count, lengths, places, members, &type);
    return type;
}

MPI_Datatype build_list(list_form_t form, int count, const MPI_Count *lengths,
                        const MPI_Count *places, const MPI_Datatype *members, bool large)
{
    if (large)
        return large_list(form, count, lengths, places, members);

    bool uniform = form == LIST_INDEXED_BLOCK || form == LIST_HINDEXED_BLOCK;
    int *int_lengths = as_ints(lengths, uniform ? 1 : count);
    int *indices = as_ints(places, count);
    MPI_Aint *addresses = as_addresses(places, count);
    MPI_Datatype type;
    if (form == LIST_INDEXED)
        MPI_Type_indexed(count, int_lengths, indices, members[0], &type);
    else if (form == LIST_HINDEXED)
        MPI_Type_create_hindexed(count, int_lengths, addresses, members[0], &type);
    else if (form == LIST_INDEXED_BLOCK)
        MPI_Type_create_indexed_block(count, int_lengths[0], indices, members[0], &type);
    else if (form == LIST_HINDEXED_BLOCK)
        MPI_Type_create_hindexed_block(count, int_lengths[0], addresses, members[0], &type);
    else
        MPI_Type_create_struct(count, int_lengths, addresses, members, &type);
    free(addresses);
    free(indices);
    free(int_lengths);
    return type;
}

MPI_Datatype type_committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}
