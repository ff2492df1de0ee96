/* The kernels of the benchmark accel_datatype. */
#include "../kernel.h"

#include "benchmarks/hand_packing.cl"

#define MOVER_BUILD(name) HOST_BUILD(name, uint64_t *, uint64_t *, const uint32_t *, uint32_t)
#define MOVER_BUILDS(layout)                                                                       \
    MOVER_BUILD(pack_##layout##_on_gpu);                                                           \
    MOVER_BUILD(pack_##layout##_on_cpu);                                                           \
    MOVER_BUILD(unpack_##layout##_on_gpu);                                                         \
    MOVER_BUILD(unpack_##layout##_on_cpu)

MOVER_BUILDS(blocks_8);
MOVER_BUILDS(blocks_64);
MOVER_BUILDS(face_x);
MOVER_BUILDS(face_y);
MOVER_BUILDS(scattered);
