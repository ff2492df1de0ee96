#include "halo.h"

#include "fatal.h"

#include <stdlib.h>

static MPI_Datatype subarray_type(struct box array, struct box part)
{
    for (int axis = 0; axis < AXES; axis++)
        part.start[axis] -= array.start[axis];

    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_subarray(AXES, array.size, part.size, part.start, MPI_ORDER_C, MPI_FLOAT,
                             &type);
    MPI_Type_commit(&type);
    return type;
}

static bool touches_another_rank(const struct domain *domain, struct box box, int side)
{
    int axis = side / 2;
    return domain->neighbours[side] != MPI_PROC_NULL &&
           box_edge(box, side, 1).start[axis] == box_edge(domain->block, side, 1).start[axis];
}

struct halo *halo_create(const struct domain *domain, struct box box)
{
    struct halo *halo = calloc_or_die(1, sizeof(*halo));

    for (int side = 0; side < SIDES; side++) {
        if (!touches_another_rank(domain, box, side))
            continue;
        struct face *face = &halo->faces[halo->face_count++];
        face->neighbour = domain->neighbours[side];
        face->edge = box_edge(box, side, 1);
        face->ghost = box_beyond(box, side, 1);
        face->edge_type = subarray_type(domain->array, face->edge);
        face->ghost_type = subarray_type(domain->array, face->ghost);
        face->receive = &halo->requests[halo->request_count++];
        face->send = &halo->requests[halo->request_count++];
    }
    return halo;
}

void halo_free(struct halo *halo)
{
    for (int i = 0; i < halo->face_count; i++) {
        MPI_Type_free(&halo->faces[i].edge_type);
        MPI_Type_free(&halo->faces[i].ghost_type);
    }
    free(halo);
}
