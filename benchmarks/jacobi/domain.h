/* One rank's block of the grid: its arrays on the device, and the kernels that work on them. */
#ifndef BENCHMARKS_JACOBI_DOMAIN_H
#define BENCHMARKS_JACOBI_DOMAIN_H

#include "array.h"
#include "device_kernel.h"

/* All boxes are in the coordinates of the whole grid. */
struct domain {
    MPI_Comm comm; /* Cartesian */
    int coordinates[AXES];
    int neighbours[SIDES]; /* MPI_PROC_NULL where the grid ends */
    struct box block;
    struct box array; /* the block and a layer of ghost cells */

    device_t *device;
    device_stream_t *stream;
    device_program_t *program;
    device_kernel_t *relax, *pack, *unpack;

    long step;                     /* the one whose work is being given out */
    device_buffer_t *fields[2];    /* a step reads one and writes the other */
    device_buffer_t *first_values; /* kept, so that a reset need not cross a slow link */
};

/* Why such devices cannot be used, or NULL if they can. */
const char *domain_unavailable(device_kind_t kind);

/* `ranks` has the number of blocks along each axis. All ranks call these two together. */
void domain_open(struct domain *domain, device_t *device, struct box grid, const int *ranks);
void domain_close(struct domain *domain);

/* Goes back to step 0. */
void domain_reset(struct domain *domain);

/* The field that this step reads, as the buffer of an MPI call. */
void *domain_field(const struct domain *domain);

/* Whether the block has the same bits as its part of `values`, which holds the box `array`. */
bool domain_equals(const struct domain *domain, const float *values, struct box array);

/* The rest launch kernels, and do not wait for them. */

void relax(const struct domain *domain, struct box box, device_stream_t *stream);

/* The interior is the part of the block that needs nothing from other ranks. */
void relax_interior(const struct domain *domain, device_stream_t *stream);
void relax_border(const struct domain *domain, device_stream_t *stream);

void pack(const struct domain *domain, struct box box, device_buffer_t *packed,
          device_stream_t *stream);
void unpack(const struct domain *domain, struct box box, device_buffer_t *packed,
            device_stream_t *stream);

#endif
