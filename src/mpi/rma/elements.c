#include "mpiimpl.h"

#include "mpi/coll/combine.h"
#include "mpi/datatype/contents.h"
#include "mpi/datatype/side.h"
#include "mpi/rma/elements.h"

MPI_Datatype MPIR_Accel_element_of(MPI_Datatype datatype)
{
    return MPIR_DATATYPE_IS_PREDEFINED(datatype) ? datatype : type_object(datatype)->basic_type;
}

bool MPIR_Accel_element_has_gaps(MPI_Datatype element)
{
    return type_size(element) != type_extent(element);
}

static bool is_predefined(MPI_Datatype type)
{
    const int index = type & 0xff;

    if (!HANDLE_IS_BUILTIN(type))
        return MPIR_DATATYPE_IS_PREDEFINED(type);
    return index < MPIR_DATATYPE_N_BUILTIN && MPIR_Datatype_builtin[index].handle == type;
}

bool MPIR_Accel_are_operands(size_t size, MPI_Datatype element, MPI_Op op)
{
    const size_t element_size = is_predefined(element) ? type_size(element) : 0;

    return op >= MPI_MAX && op <= MPI_NO_OP && element_size > 0 && size % element_size == 0;
}

static void operate(const void *in, void *inout, MPI_Aint count, MPI_Datatype element, MPI_Op op)
{
    (*MPIR_OP_HDL_TO_FN(op))((void *) in, inout, &count, &element);
}

void MPIR_Accel_combine_packed(const void *in, void *inout, size_t size, MPI_Datatype element,
                               MPI_Op op)
{
    const MPI_Aint count = size / type_size(element), extent = count * type_extent(element);
    const uintptr_t bits = type_size(element) | _Alignof(max_align_t);
    const bool is_aligned = ((uintptr_t) in | (uintptr_t) inout) % (bits & -bits) == 0;
    MPI_Aint moved;

    /* The host's arithmetic faults on some types that are not aligned. */
    if (is_aligned && !MPIR_Accel_element_has_gaps(element)) {
        operate(in, inout, count, element, op);
        return;
    }

    char *spread = accel_malloc(2 * extent);
    MPIR_Typerep_unpack(in, size, spread, count, element, 0, &moved);
    MPIR_Typerep_unpack(inout, size, spread + extent, count, element, 0, &moved);
    operate(spread, spread + extent, count, element, op);
    MPIR_Typerep_pack(spread + extent, count, element, 0, inout, size, &moved);
    free(spread);
}

accel_status_t MPIR_Accel_combine_block(const void *in, void *inout, size_t size,
                                        MPI_Datatype element, MPI_Op op)
{
    if (op == MPI_REPLACE)
        return MPIR_Accel_copy_piece(in, size, MPI_BYTE, inout, size, MPI_BYTE);
    return MPIR_Accel_combine(in, inout, size / type_size(element), element, op);
}
