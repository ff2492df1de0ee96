/* Which cells go to which rank before an update. The stencils need no edges or corners. */
#ifndef FDM_HALO_H
#define FDM_HALO_H

#include "wavefield.h"

enum {
    HALO_TAG = 1
};

/* Both updates send three fields across a face, so a face's messages have one size. */
struct face {
    int neighbour;
    size_t floats;
    struct part edge[UPDATES];  /* to send */
    struct part ghost[UPDATES]; /* to receive */
};

struct halo {
    const struct wavefield *wavefield;
    struct queue *queue;
    MPI_Comm comm;
    int face_count;
    struct face faces[SIDES];
};

struct halo halo_of(const struct wavefield *wavefield);

#endif
