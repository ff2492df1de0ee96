/* The faces as datatypes over the fields themselves. */
#ifndef FDM_FACE_TYPES_H
#define FDM_FACE_TYPES_H

#include "halo.h"

struct face_types {
    int face_count;
    MPI_Datatype edge[SIDES][UPDATES];
    MPI_Datatype ghost[SIDES][UPDATES];
};

struct face_types *face_types_create(const struct halo *halo);
void face_types_free(struct face_types *types);

#endif
