#include "wavefield.h"

#include "absorber.h"
#include "arguments.h"
#include "fatal.h"
#include "medium.h"
#include "surface.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

DEVICE_EMBED_SOURCE(fdm_update);

const device_source_t *const wavefield_source = &fdm_update_source;

enum {
    /* Arrays start at different offsets in a page, or they would evict each other from a cache. */
    PAGE_FLOATS = 1024,
    ARRAY_SKEW = 7 * ROW_ALIGNMENT
};

static uint64_t array_stride(uint64_t floats)
{
    return roundup(floats, PAGE_FLOATS) + ARRAY_SKEW;
}

/* A row's low halo is at the end of the row before it. Returns the floats of all fields. */
static uint64_t lay_out_fields(struct layout *layout, struct box block)
{
    layout->row = roundup(block.size[X] + 2 * HALO, ROW_ALIGNMENT);
    layout->plane = layout->row * (block.size[Y] + 2 * HALO);
    layout->origin = HALO * ((uint64_t) layout->plane + layout->row);
    layout->field_stride = array_stride((uint64_t) layout->plane * (block.size[Z] + 2 * HALO));
    return FIELDS * layout->field_stride;
}

/* Returns the floats that the layers take. */
static uint64_t lay_out_absorber(struct absorber_layout *layers, const struct grid *grid,
                                 struct box block, int axis)
{
    int alignment = axis == X ? ROW_ALIGNMENT : 1;
    int size[AXES] = {roundup(block.size[X], ROW_ALIGNMENT), block.size[Y], block.size[Z]};
    int low = box_overlap(block, absorber_cells(grid, 2 * axis)).size[axis];
    int high = box_overlap(block, absorber_cells(grid, 2 * axis + 1)).size[axis];
    int high_start = high > 0 ? (block.size[axis] - high) / alignment * alignment : size[axis];

    layers->low_end = roundup(low, alignment);
    layers->high_start = MAX(layers->low_end, (uint32_t) high_start);
    size[axis] -= layers->high_start - layers->low_end;
    layers->row = size[X];
    layers->plane = layers->row * size[Y];
    layers->variable_stride = array_stride((uint64_t) layers->plane * size[Z]);
    return MEMORY_VARIABLES * layers->variable_stride;
}

static uint64_t lay_out_memory(struct layout *layout, const struct grid *grid, struct box block)
{
    uint64_t floats = 0;
    for (int axis = 0; axis < AXES; axis++) {
        layout->absorbers[axis].origin = floats;
        floats += lay_out_absorber(&layout->absorbers[axis], grid, block, axis);
    }
    return floats;
}

static void tabulate_medium(const struct model *model, struct box block, size_t stride,
                            float (*tables)[stride])
{
    struct medium_plane *planes = medium_average(model);
    double scale = model->step / model->grid.spacing;

    for (int k = 0; k < block.size[Z]; k++) {
        const struct medium_plane *plane = &planes[block.start[Z] + k];
        tables[C11][k] = (float) (scale * plane->c11);
        tables[C12][k] = (float) (scale * plane->c12);
        tables[C13][k] = (float) (scale * plane->c13);
        tables[C33][k] = (float) (scale * plane->c33);
        tables[C44][k] = (float) (scale * plane->c44);
        tables[C66][k] = (float) (scale * plane->c66);
        tables[FRICTION][k] = (float) plane->friction;
        for (int stagger = 0; stagger < STAGGERS; stagger++)
            tables[BUOYANCY + stagger][k] = (float) (scale / plane->density[stagger]);
    }
    free(planes);
}

static void upload_tables(struct wavefield *wavefield, struct box block)
{
    const struct model *model = wavefield->model;
    int longest = MAX(MAX(block.size[X], block.size[Y]), block.size[Z]);
    size_t stride = roundup(MAX(longest, SURFACE_ROWS * SURFACE_COLUMNS), ROW_ALIGNMENT);
    float(*tables)[stride] = calloc_or_die(TABLES, sizeof(*tables));

    tabulate_medium(model, block, stride, tables);
    for (int stagger = 0; stagger < STAGGERS; stagger++) {
        for (int i = 0; i < SURFACE_ROWS * SURFACE_COLUMNS; i++)
            tables[SURFACE + stagger][i] = (float) difference_weight(
                &model->grid, stagger, i / SURFACE_COLUMNS, i % SURFACE_COLUMNS);
        for (int axis = 0; axis < AXES; axis++)
            absorber_profile(model, axis, stagger, block.start[axis], block.size[axis],
                             tables[DECAY + axis * STAGGERS + stagger],
                             tables[GAIN + axis * STAGGERS + stagger]);
    }
    for (int axis = X; axis <= Y; axis++)
        absorber_damping(model, axis, block.start[axis], block.size[axis], tables[DAMPING + axis]);

    wavefield->layout.table_stride = stride;
    wavefield->tables = device_alloc(wavefield->queue->device, TABLES * sizeof(*tables));
    device_write(wavefield->tables, 0, tables, TABLES * sizeof(*tables));
    free(tables);
}

static bool fits_everywhere(const device_t *device, struct box block, uint64_t field_floats,
                            uint64_t memory_floats)
{
    /* OpenCL limits each buffer, and CUDA only their sum. */
    uint64_t floats = device_kind(device) == DEVICE_CUDA ? field_floats + memory_floats
                                                         : MAX(field_floats, memory_floats);
    double needed = (double) sizeof(float) * floats;
    double limit = (double) device_largest_buffer(device);
    char *problem = NULL;
    if (needed > limit)
        problem = text_format("a block of %dx%dx%d cells needs %.3g GB, and %s allows %.3g GB: use "
                              "more ranks, or a smaller or coarser grid",
                              block.size[X], block.size[Y], block.size[Z], needed / 1e9,
                              device_name(device), limit / 1e9);
    bool fits = no_rank_has(problem);
    free(problem);
    return fits;
}

static device_buffer_t *alloc_at_rest(const struct queue *queue, uint64_t floats)
{
    device_buffer_t *buffer = device_alloc(queue->device, floats * sizeof(float));
    device_clear_async(buffer, 0, floats * sizeof(float), queue->stream);
    device_stream_wait(queue->stream);
    return buffer;
}

/* Ahead of every wave front lie subnormal numbers, which many CPUs take very slowly. */
static void load_kernels(struct wavefield *wavefield)
{
    char *options = text_format("-cl-denorms-are-zero -DLANES=%d", wavefield->queue->lanes);
    wavefield->program =
        device_program_load_with(wavefield->queue->device, wavefield_source, options);
    free(options);
    wavefield->updates[UPDATE_STRESS] =
        device_kernel_create(wavefield->program, "fdm_update_stress");
    wavefield->updates[UPDATE_VELOCITY] =
        device_kernel_create(wavefield->program, "fdm_update_velocity");
}

bool wavefield_open(struct wavefield *wavefield, const struct model *model,
                    const struct decomposition *decomposition, struct queue *queue)
{
    struct box block = decomposition->block;
    *wavefield = (struct wavefield){.model = model, .decomposition = decomposition, .queue = queue};

    uint64_t field_floats = lay_out_fields(&wavefield->layout, block);
    uint64_t memory_floats = lay_out_memory(&wavefield->layout, &model->grid, block);
    if (!fits_everywhere(queue->device, block, field_floats, memory_floats))
        return false;

    if (model->grid.has_free_surface && block.start[Z] == 0)
        wavefield->layout.surface_rows = SURFACE_ROWS;
    wavefield->fields = alloc_at_rest(queue, field_floats);
    wavefield->memory = alloc_at_rest(queue, memory_floats);
    upload_tables(wavefield, block);
    load_kernels(wavefield);
    return true;
}

void wavefield_close(struct wavefield *wavefield)
{
    for (int update = 0; update < UPDATES; update++)
        device_kernel_destroy(wavefield->updates[update]);
    device_program_free(wavefield->program);
    device_free(wavefield->tables);
    device_free(wavefield->memory);
    device_free(wavefield->fields);
}

/* Narrows a part that starts at the first cell of the block. */
static struct part narrow(struct part part, struct box block, struct box box)
{
    const int64_t strides[AXES] = {1, part.row, part.plane};
    for (int axis = 0; axis < AXES; axis++) {
        part.origin += (box.start[axis] - block.start[axis]) * strides[axis];
        part.size[axis] = box.size[axis];
    }
    return part;
}

struct part wavefield_part(const struct wavefield *wavefield, struct box box, int first, int step,
                           int count)
{
    const struct layout *layout = &wavefield->layout;
    struct part whole = {.origin = layout->origin + first * layout->field_stride,
                         .field_stride = step * layout->field_stride,
                         .row = layout->row,
                         .plane = layout->plane,
                         .fields = count};
    return narrow(whole, wavefield->decomposition->block, box);
}

struct part wavefield_memory_part(const struct wavefield *wavefield, struct box box, int side)
{
    const struct absorber_layout *layers = &wavefield->layout.absorbers[side / 2];
    struct part whole = {.origin = layers->origin,
                         .field_stride = layers->variable_stride,
                         .row = layers->row,
                         .plane = layers->plane,
                         .fields = MEMORY_VARIABLES};
    if (side % 2)
        box.start[side / 2] -= layers->high_start - layers->low_end;
    return narrow(whole, wavefield->decomposition->block, box);
}

void wavefield_update(const struct wavefield *wavefield, enum update update, struct box box)
{
    struct range range;
    for (int axis = 0; axis < AXES; axis++) {
        range.start[axis] = box.start[axis] - wavefield->decomposition->block.start[axis];
        range.end[axis] = range.start[axis] + box.size[axis];
    }
    queue_launch_rows(wavefield->queue, wavefield->updates[update], box.size,
                      ARGUMENTS(DEVICE_VALUE(wavefield->layout), DEVICE_VALUE(range),
                                device_buffer_argument(wavefield->fields),
                                device_buffer_argument(wavefield->memory),
                                device_buffer_argument(wavefield->tables)));
}
