/*
 * What the host and the kernels agree on: where each number is in device memory.
 *
 * A cell holds the normal stresses at its node. Each velocity is half a spacing further along its
 * own axis, and each shear stress half a spacing further along both of its axes.
 */
#ifndef FDM_LAYOUT_H
#define FDM_LAYOUT_H

#ifndef __OPENCL_VERSION__
#include <stdint.h>
#endif

/* North, east and down. Neighbours along X are neighbours in memory. */
enum {
    X,
    Y,
    Z,
    AXES
};

/* In this order, the three stresses that act across any one axis are evenly spaced. */
enum {
    VX,
    VY,
    VZ,
    SXX,
    SXY,
    SXZ,
    SYZ,
    SZZ,
    SYY,
    FIELDS
};

/* The stress that acts across axis `a` in direction `b`. */
#define STRESS(a, b) ((a) == (b) ? ((a) == X ? SXX : (a) == Y ? SYY : SZZ) : SXY - 1 + (a) + (b))

/* The two halves of a time step. Each reads the fields that the other writes. */
enum update {
    UPDATE_STRESS,
    UPDATE_VELOCITY,
    UPDATES
};

/* Where a value is along one axis. */
enum stagger {
    AT_NODE,
    AT_HALF,
    STAGGERS
};

/* The fourth-order difference: the weights of the values half and one and a half spacings away. */
#define NEAR_WEIGHT (9.0 / 8)
#define FAR_WEIGHT (-1.0 / 24)

enum {
    HALO = 2,
    /* Rows, and the boxes that are updated, start at multiples of this many cells along X. */
    ROW_ALIGNMENT = 16,
    /* Under a free surface, so many planes take their vertical differences from so many. */
    SURFACE_ROWS = 6,
    SURFACE_COLUMNS = 8,
    /* An absorbing layer remembers each of the differences across it. */
    MEMORY_VARIABLES = UPDATES * AXES
};

/* The tables of coefficients. The medium's are by depth, and scaled for a step and a cell. */
enum {
    C11,
    C12,
    C13,
    C33,
    C44,
    C66,
    BUOYANCY, /* for each stagger */
    FRICTION = BUOYANCY + STAGGERS,
    SURFACE,                    /* for each stagger */
    DECAY = SURFACE + STAGGERS, /* for each axis and stagger */
    GAIN = DECAY + AXES * STAGGERS,
    DAMPING = GAIN + AXES * STAGGERS, /* for X and Y */
    TABLES = DAMPING + 2
};

/* The memory of the two layers across one axis: an array of the block, less the cells between. */
struct absorber_layout {
    uint64_t origin, variable_stride;
    uint32_t row, plane;
    uint32_t low_end, high_start;
};

/* Strides and places count floats. Coordinates start at the rank's first cell. */
struct layout {
    uint64_t origin, field_stride;
    uint32_t row, plane;
    uint32_t table_stride;
    uint32_t surface_rows; /* 0 unless the block is under a free surface */
    struct absorber_layout absorbers[AXES];
};

struct range {
    uint32_t start[AXES], end[AXES];
};

/* The same box of cells in evenly spaced fields. */
struct part {
    uint64_t origin, field_stride;
    uint32_t row, plane;
    uint32_t size[AXES];
    uint32_t fields;
};

/* One value that a source adds to, or that a receiver's channel reads. */
struct tap {
    uint64_t place;
    float weight;
    uint32_t owner; /* the source or the channel */
};

/* An exact sum of floats: integer `i` counts units of 2^(32 i - 150). */
enum {
    SUM_DIGITS = 8,
    SUM_DIGIT_BITS = 32,
    SUM_LEAST_EXPONENT = -150
};

#endif
