#include "halo.h"

static struct part fields_across(const struct wavefield *wavefield, struct box box, int axis,
                                 enum update update)
{
    static const int first_stress[AXES] = {SXX, SXY, SXZ};
    if (update == UPDATE_STRESS)
        return wavefield_part(wavefield, box, VX, 1, AXES);
    return wavefield_part(wavefield, box, first_stress[axis], axis == Y ? SYZ - SXY : 1, AXES);
}

struct halo halo_of(const struct wavefield *wavefield)
{
    const struct decomposition *decomposition = wavefield->decomposition;
    struct halo halo = {
        .wavefield = wavefield, .queue = wavefield->queue, .comm = decomposition->comm};

    for (int side = 0; side < SIDES; side++) {
        if (decomposition->neighbours[side] == MPI_PROC_NULL)
            continue;
        struct box edge = box_edge(decomposition->block, side, HALO);
        struct box ghost = box_beyond(decomposition->block, side, HALO);
        struct face *face = &halo.faces[halo.face_count++];
        face->neighbour = decomposition->neighbours[side];
        face->floats = AXES * box_cells(edge);
        for (int update = 0; update < UPDATES; update++) {
            face->edge[update] = fields_across(wavefield, edge, side / 2, update);
            face->ghost[update] = fields_across(wavefield, ghost, side / 2, update);
        }
    }
    return halo;
}
