/* The layouts' fixed dimensions, in doubles, which the kernels have compiled in. */
#ifndef BENCHMARKS_LAYOUT_GEOMETRY_H
#define BENCHMARKS_LAYOUT_GEOMETRY_H

enum {
    SHORT_BLOCK = 1,
    LONG_BLOCK = 8,
    BLOCK_SPACING = 2, /* the stride, in blocks */
    CUBE_EDGE = 256,
    CUBE_FACE = CUBE_EDGE * CUBE_EDGE,
    /* What a work item of a CPU kernel moves. A multiple of every block. */
    CPU_GRAIN = 256,
};

#endif
