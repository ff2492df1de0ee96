#include "face_types.h"

#include "fatal.h"
#include "part_type.h"

#include <stdlib.h>

struct face_types *face_types_create(const struct halo *halo)
{
    struct face_types *types = calloc_or_die(1, sizeof(*types));
    types->face_count = halo->face_count;
    for (int i = 0; i < halo->face_count; i++) {
        for (int update = 0; update < UPDATES; update++) {
            types->edge[i][update] = part_type(halo->faces[i].edge[update]);
            types->ghost[i][update] = part_type(halo->faces[i].ghost[update]);
        }
    }
    return types;
}

void face_types_free(struct face_types *types)
{
    for (int i = 0; i < types->face_count; i++) {
        for (int update = 0; update < UPDATES; update++) {
            MPI_Type_free(&types->edge[i][update]);
            MPI_Type_free(&types->ghost[i][update]);
        }
    }
    free(types);
}
