#include "domain.h"

#include "fatal.h"
#include "problem.h"

#include <stdlib.h>
#include <string.h>

DEVICE_EMBED_SOURCE(jacobi);

enum {
    GROUP_SIZE = 128
};

const char *domain_unavailable(device_kind_t kind)
{
    const char *reason = device_unavailable(kind);
    if (!reason)
        reason = device_mpi_unavailable(kind);
    return reason ? reason : device_source_unavailable(kind, &jacobi_source);
}

static void find_block(struct domain *domain, struct box grid, const int *ranks)
{
    const int periodic[AXES] = {false, false, false};
    int rank = 0;
    MPI_Cart_create(MPI_COMM_WORLD, AXES, ranks, periodic, false, &domain->comm);
    MPI_Comm_rank(domain->comm, &rank);
    MPI_Cart_coords(domain->comm, rank, AXES, domain->coordinates);

    domain->block = grid;
    for (int axis = 0; axis < AXES; axis++) {
        domain->block = box_slice(domain->block, axis, domain->coordinates[axis], ranks[axis]);
        MPI_Cart_shift(domain->comm, axis, 1, &domain->neighbours[2 * axis],
                       &domain->neighbours[2 * axis + 1]);
    }
    domain->array = box_padded(domain->block);
}

static size_t field_size(const struct domain *domain)
{
    return box_cells(domain->array) * sizeof(float);
}

void domain_open(struct domain *domain, device_t *device, struct box grid, const int *ranks)
{
    *domain = (struct domain){.device = device, .stream = device_stream_create(device)};
    find_block(domain, grid, ranks);

    domain->program = device_program_load(device, &jacobi_source);
    domain->relax = device_kernel_create(domain->program, "jacobi_relax");
    domain->pack = device_kernel_create(domain->program, "jacobi_pack");
    domain->unpack = device_kernel_create(domain->program, "jacobi_unpack");
    for (int i = 0; i < 2; i++)
        domain->fields[i] = device_alloc(device, field_size(domain));

    float *values = problem_first_values(domain->array);
    domain->first_values = device_alloc(device, field_size(domain));
    device_write(domain->first_values, 0, values, field_size(domain));
    free(values);
}

void domain_close(struct domain *domain)
{
    device_free(domain->first_values);
    for (int i = 0; i < 2; i++)
        device_free(domain->fields[i]);
    device_kernel_destroy(domain->unpack);
    device_kernel_destroy(domain->pack);
    device_kernel_destroy(domain->relax);
    device_program_free(domain->program);
    device_stream_destroy(domain->stream);
    MPI_Comm_free(&domain->comm);
}

void domain_reset(struct domain *domain)
{
    for (domain->step = 0; domain->step < 2; domain->step++)
        unpack(domain, domain->array, domain->first_values, domain->stream);
    device_stream_wait(domain->stream);
    domain->step = 0;
}

static device_buffer_t *current_field(const struct domain *domain)
{
    return domain->fields[domain->step % 2];
}

static device_buffer_t *next_field(const struct domain *domain)
{
    return domain->fields[(domain->step + 1) % 2];
}

void *domain_field(const struct domain *domain)
{
    return device_mpi_address(current_field(domain));
}

bool domain_equals(const struct domain *domain, const float *values, struct box array)
{
    const struct box *block = &domain->block;
    float *own = calloc_or_die(1, field_size(domain));
    device_read(current_field(domain), 0, own, field_size(domain));

    bool equal = true;
    for (int z = block->start[Z]; z < block->start[Z] + block->size[Z]; z++) {
        for (int y = block->start[Y]; equal && y < block->start[Y] + block->size[Y]; y++)
            equal = memcmp(own + box_place(&domain->array, z, y, block->start[X]),
                           values + box_place(&array, z, y, block->start[X]),
                           block->size[X] * sizeof(float)) == 0;
    }
    free(own);
    return equal;
}

/* A kernel takes the box, the current field, another buffer, and perhaps the source. */
static void launch(const struct domain *domain, device_kernel_t *kernel, struct box box,
                   device_buffer_t *other, device_stream_t *stream)
{
    uint32_t first = box_place(&domain->array, box.start[Z], box.start[Y], box.start[X]);
    uint32_t cells = box_cells(box);
    uint32_t width = box.size[X];
    uint32_t height = box.size[Y];
    uint32_t row = domain->array.size[X];
    uint32_t plane = row * domain->array.size[Y];
    float source = problem_source(domain->step);

    const device_argument_t arguments[] = {
        DEVICE_VALUE(first),
        DEVICE_VALUE(cells),
        DEVICE_VALUE(width),
        DEVICE_VALUE(height),
        DEVICE_VALUE(row),
        DEVICE_VALUE(plane),
        device_buffer_argument(current_field(domain)),
        device_buffer_argument(other),
        DEVICE_VALUE(source),
    };
    int count = sizeof(arguments) / sizeof(*arguments);
    device_launch(kernel, cells, GROUP_SIZE, arguments, kernel == domain->relax ? count : count - 1,
                  stream);
}

void relax(const struct domain *domain, struct box box, device_stream_t *stream)
{
    launch(domain, domain->relax, box, next_field(domain), stream);
}

/* Takes off the block each edge that touches another rank, while there are cells left. */
static struct box peel(const struct domain *domain, struct box *edges, int *edge_count)
{
    struct box rest = domain->block;
    *edge_count = 0;
    for (int side = 0; side < SIDES && box_cells(rest) > 0; side++) {
        if (domain->neighbours[side] != MPI_PROC_NULL) {
            edges[(*edge_count)++] = box_edge(rest, side, 1);
            rest = box_without_edge(rest, side, 1);
        }
    }
    return rest;
}

void relax_interior(const struct domain *domain, device_stream_t *stream)
{
    struct box edges[SIDES];
    int count = 0;
    relax(domain, peel(domain, edges, &count), stream);
}

void relax_border(const struct domain *domain, device_stream_t *stream)
{
    struct box edges[SIDES];
    int count = 0;
    peel(domain, edges, &count);
    for (int i = 0; i < count; i++)
        relax(domain, edges[i], stream);
}

void pack(const struct domain *domain, struct box box, device_buffer_t *packed,
          device_stream_t *stream)
{
    launch(domain, domain->pack, box, packed, stream);
}

void unpack(const struct domain *domain, struct box box, device_buffer_t *packed,
            device_stream_t *stream)
{
    launch(domain, domain->unpack, box, packed, stream);
}
