/*
 * The two halves of a time step. A work item goes along a row, LANES cells at a time: a CPU takes
 * whole rows in vectors, and a GPU has an item for each cell.
 *
 * A cell's arithmetic does not depend on the range, the lane or the rank that it is in.
 */
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#else
#include "apps/common/kernel_dialect.h"
#include "layout.h"
#endif

#if defined(LANES) && LANES > 1

#define PASTED(name, lanes) name##lanes
#define WIDE(name, lanes) PASTED(name, lanes)

typedef WIDE(float, LANES) cells_t;
/* PoCL takes a vload apart into pairs, which costs half the speed. */
typedef cells_t __attribute__((aligned(sizeof(float)))) unaligned_t;
__constant float lane_numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

#define load(place) (*(const GLOBAL unaligned_t *) (place))
#define store(place, value) (*(GLOBAL cells_t *) (place) = (value))
#define in_first_lanes(count) (*(__constant unaligned_t *) lane_numbers < (float) (count))

#else

#undef LANES
#define LANES 1

typedef float cells_t;

#define load(place) AT(place)
#define store(place, value) (AT(place) = (value))
#define in_first_lanes(count) ((count) > 0)

#endif

/* An update reads more streams than a CPU follows by itself, and PoCL ignores prefetch(). */
#if LANES > 1 && defined(POCL_DEVICE_ADDRESS_BITS)
#define look_ahead(place) __builtin_prefetch((const float *) (uint64_t) ((place) + 128))
#else
#define look_ahead(place) ((void) 0)
#endif

#if LANES > 1 && defined(__clang__)
#define store_past_cache(place, value)                                                             \
    __builtin_nontemporal_store(value, (GLOBAL cells_t *) (place))
#else
#define store_past_cache(place, value) (AT((GLOBAL cells_t *) (place)) = (value))
#endif

/* The cells that a work item is at. */
struct cursor {
    GLOBAL float *fields; /* at these cells */
    GLOBAL float *memory;
    const GLOBAL float *tables;
    uint32_t cell[AXES];
    uint32_t left; /* in the range, along this row */
};

FUNCTION const GLOBAL float *table(const struct layout *layout, const struct cursor *at, int which)
{
    return at->tables + (uint64_t) which * layout->table_stride;
}

FUNCTION float medium(const struct layout *layout, const struct cursor *at, int which)
{
    return AT(table(layout, at, which) + at->cell[Z]);
}

FUNCTION cells_t surface_difference(const struct layout *layout, const struct cursor *at,
                                    const GLOBAL float *field, int stagger)
{
    const GLOBAL float *weights =
        table(layout, at, SURFACE + stagger) + at->cell[Z] * SURFACE_COLUMNS;
    const GLOBAL float *top = field - (uint64_t) at->cell[Z] * layout->plane;

    cells_t sum = 0;
    for (int k = 0; k < SURFACE_COLUMNS; k++)
        sum += AT(weights + k) * load(top + (uint64_t) k * layout->plane);
    return sum;
}

/* `stagger` is that of the result. The field has the other. */
FUNCTION cells_t difference(const struct layout *layout, const struct cursor *at, int which,
                            int axis, int stagger)
{
    const GLOBAL float *field = at->fields + which * layout->field_stride;
    if (axis == Z && at->cell[Z] < layout->surface_rows)
        return surface_difference(layout, at, field, stagger);

    uint64_t stride = axis == X ? 1 : axis == Y ? layout->row : layout->plane;
    const GLOBAL float *after = stagger == AT_HALF ? field + stride : field;
    look_ahead(after + stride);
    return (float) NEAR_WEIGHT * (load(after) - load(after - stride)) +
           (float) FAR_WEIGHT * (load(after + stride) - load(after - 2 * stride));
}

FUNCTION int stagger_of(enum update update, int axis, int direction)
{
    return (axis == direction) == (update == UPDATE_VELOCITY) ? AT_HALF : AT_NODE;
}

FUNCTION cells_t profile(const struct layout *layout, const struct cursor *at, int which, int axis,
                         int stagger)
{
    const GLOBAL float *entry = table(layout, at, which + axis * STAGGERS + stagger);
    return axis == X ? load(entry + at->cell[X]) : (cells_t) AT(entry + at->cell[axis]);
}

/*
 * The convolutional PML. Lanes outside the layer have no gain, and subtracting their memory of +0
 * keeps every bit, which adding it would not do for -0.
 */
FUNCTION void absorb(const struct layout *layout, const struct cursor *at, enum update update,
                     int axis, cells_t *differences)
{
    const struct absorber_layout *layers = &layout->absorbers[axis];
    uint32_t slot[AXES] = {at->cell[X], at->cell[Y], at->cell[Z]};
    if (slot[axis] >= layers->high_start)
        slot[axis] -= layers->high_start - layers->low_end;
    else if (slot[axis] >= layers->low_end)
        return;

    GLOBAL float *first = at->memory + layers->origin + (uint64_t) slot[Z] * layers->plane +
                          slot[Y] * layers->row + slot[X];
    UNROLL
    for (int direction = 0; direction < AXES; direction++) {
        GLOBAL float *place = first + (update * AXES + direction) * layers->variable_stride;
        int stagger = stagger_of(update, axis, direction);
        cells_t memory = profile(layout, at, DECAY, axis, stagger) * load(place) +
                         profile(layout, at, GAIN, axis, stagger) * differences[direction];
        store(place, memory);
        look_ahead(place);
        differences[direction] -= memory;
    }
}

/* The differences along an axis of the three velocities, or of the stresses that act across it. */
FUNCTION void differentiate(const struct layout *layout, const struct cursor *at,
                            enum update update, int axis, cells_t *differences)
{
    UNROLL
    for (int direction = 0; direction < AXES; direction++) {
        int field = update == UPDATE_STRESS ? VX + direction : STRESS(axis, direction);
        differences[direction] =
            difference(layout, at, field, axis, stagger_of(update, axis, direction));
    }
    absorb(layout, at, update, axis, differences);
}

FUNCTION void add(const struct layout *layout, const struct cursor *at, int field, cells_t change,
                  cells_t kept)
{
    GLOBAL float *place = at->fields + field * layout->field_stride;
    cells_t old = load(place);
    look_ahead(place);
    store(place, in_first_lanes(at->left) ? (old + change) * kept : old);
}

/* The medium is transversely isotropic, as the average of layers within a cell is. */
FUNCTION void add_to_stress(const struct layout *layout, const struct cursor *at, const cells_t *dx,
                            const cells_t *dy, const cells_t *dz)
{
    float c11 = medium(layout, at, C11);
    float c12 = medium(layout, at, C12);
    float c13 = medium(layout, at, C13);
    float c33 = medium(layout, at, C33);
    float c44 = medium(layout, at, C44);
    float c66 = medium(layout, at, C66);

    add(layout, at, SXX, c11 * dx[X] + c12 * dy[Y] + c13 * dz[Z], 1);
    add(layout, at, SYY, c12 * dx[X] + c11 * dy[Y] + c13 * dz[Z], 1);
    add(layout, at, SZZ, c13 * (dx[X] + dy[Y]) + c33 * dz[Z], 1);
    add(layout, at, SXY, c66 * (dx[Y] + dy[X]), 1);
    add(layout, at, SXZ, c44 * (dx[Z] + dz[X]), 1);
    add(layout, at, SYZ, c44 * (dy[Z] + dz[Y]), 1);
}

FUNCTION void add_to_velocity(const struct layout *layout, const struct cursor *at,
                              const cells_t *dx, const cells_t *dy, const cells_t *dz)
{
    float at_node = medium(layout, at, BUOYANCY + AT_NODE);
    float at_half = medium(layout, at, BUOYANCY + AT_HALF);
    cells_t damping = load(table(layout, at, DAMPING + X) + at->cell[X]) +
                      AT(table(layout, at, DAMPING + Y) + at->cell[Y]);
    cells_t kept = 1 - medium(layout, at, FRICTION) * damping;

    add(layout, at, VX, at_node * (dx[X] + dy[X] + dz[X]), kept);
    add(layout, at, VY, at_node * (dx[Y] + dy[Y] + dz[Y]), kept);
    add(layout, at, VZ, at_half * (dx[Z] + dy[Z] + dz[Z]), kept);
}

FUNCTION void update_row(enum update update, const struct layout *layout, const struct range *range,
                         GLOBAL float *fields, GLOBAL float *memory, const GLOBAL float *tables)
{
    uint32_t y = range->start[Y] + work_item_along(Y);
    uint32_t z = range->start[Z] + work_item_along(Z);
    if (y >= range->end[Y] || z >= range->end[Z])
        return;

    GLOBAL float *row = fields + layout->origin + (uint64_t) z * layout->plane + y * layout->row;
    for (uint32_t x = range->start[X] + work_item_along(X) * LANES; x < range->end[X];
         x += work_items_along(X) * LANES) {
        const struct cursor at = {row + x, memory, tables, {x, y, z}, range->end[X] - x};
        cells_t dx[AXES], dy[AXES], dz[AXES];
        differentiate(layout, &at, update, X, dx);
        differentiate(layout, &at, update, Y, dy);
        differentiate(layout, &at, update, Z, dz);
        if (update == UPDATE_STRESS)
            add_to_stress(layout, &at, dx, dy, dz);
        else
            add_to_velocity(layout, &at, dx, dy, dz);
    }
}

KERNEL void fdm_update_stress(struct layout layout, struct range range,
                              GLOBAL float *RESTRICT fields, GLOBAL float *RESTRICT memory,
                              const GLOBAL float *RESTRICT tables)
{
    update_row(UPDATE_STRESS, &layout, &range, fields, memory, tables);
}

KERNEL void fdm_update_velocity(struct layout layout, struct range range,
                                GLOBAL float *RESTRICT fields, GLOBAL float *RESTRICT memory,
                                const GLOBAL float *RESTRICT tables)
{
    update_row(UPDATE_VELOCITY, &layout, &range, fields, memory, tables);
}

/* The yardstick for the updates: it copies `rows` of `length` floats to just behind them. */
FUNCTION void copy_rows(GLOBAL float *buffer, uint32_t length, uint32_t rows, int past_cache)
{
    if (work_item_along(Y) >= rows || work_item_along(Z) > 0)
        return;

    const GLOBAL float *from = buffer + (uint64_t) work_item_along(Y) * length;
    GLOBAL float *to = buffer + ((uint64_t) work_item_along(Y) + rows) * length;
    for (uint32_t x = work_item_along(X) * LANES; x < length; x += work_items_along(X) * LANES) {
        if (past_cache)
            store_past_cache(to + x, load(from + x));
        else
            store(to + x, load(from + x));
    }
}

KERNEL void fdm_copy(GLOBAL float *buffer, uint32_t length, uint32_t rows)
{
    copy_rows(buffer, length, rows, 0);
}

/* So a CPU does not read what it overwrites. In one kernel, LLVM would merge the two stores. */
KERNEL void fdm_copy_past_cache(GLOBAL float *buffer, uint32_t length, uint32_t rows)
{
    copy_rows(buffer, length, rows, 1);
}
