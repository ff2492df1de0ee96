#include "part_type.h"

static MPI_Datatype repeat(MPI_Datatype type, int count, uint64_t stride)
{
    MPI_Datatype repeated = MPI_DATATYPE_NULL;
    MPI_Type_create_hvector(count, 1, (MPI_Aint) (stride * sizeof(float)), type, &repeated);
    MPI_Type_free(&type);
    return repeated;
}

MPI_Datatype part_type(struct part part)
{
    MPI_Aint origin = (MPI_Aint) (part.origin * sizeof(float));
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed_block(1, part.size[X], &origin, MPI_FLOAT, &type);
    type = repeat(type, part.size[Y], part.row);
    type = repeat(type, part.size[Z], part.plane);
    type = repeat(type, part.fields, part.field_stride);
    MPI_Type_commit(&type);
    return type;
}
