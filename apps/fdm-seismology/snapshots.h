/* The velocity at the region's nodes, as VTK image files with a collection that gives their times.
 */
#ifndef FDM_SNAPSHOTS_H
#define FDM_SNAPSHOTS_H

#include "simulation.h"

#define SNAPSHOTS_COLLECTION "snapshots.pvd"
#define SNAPSHOT_NAME "snapshot-%08d.vti"
#define SNAPSHOT_PATTERN "snapshot-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9].vti"

struct snapshots {
    struct simulation *simulation;
    const char *directory;
    struct box image, own; /* in nodes of the image */
    device_kernel_t *sample;
    device_buffer_t *vectors;
    int *steps; /* of those that there are */
    int count;
};

/* For a model that has snapshots. After a restart, those from before it stay in the collection. */
void snapshots_open(struct snapshots *snapshots, struct simulation *simulation,
                    const char *directory);
void snapshots_close(struct snapshots *snapshots);

/* Collective. It says why it fails. */
bool snapshots_write(struct snapshots *snapshots);

#endif
