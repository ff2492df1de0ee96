/* The library's packing kernels. */
#include "../kernel.h"

#include "util/accel/kernels/pack.cl"

HOST_BUILD(accel_pack, char *, char *, const int64_t *, pack_job_t);
HOST_BUILD(accel_unpack, char *, char *, const int64_t *, pack_job_t);
