#include "util/accel/kernels/embedded.h"

#include "util/accel/accel.h"

#define EMBED(name, file)                                                                          \
    __asm__(".pushsection .rodata\n"                                                               \
            ".globl " #name "\n"                                                                   \
            ".hidden " #name "\n" #name ": .incbin \"" file "\"\n"                                 \
            ".byte 0\n"                                                                            \
            ".popsection")

EMBED(accel_kernels_ptx, "pack.ptx");
EMBED(accel_kernels_opencl, "pack.cl.txt");

const char *const accel_kernel_names[2] = {
    [ACCEL_TO_HOST] = "accel_pack",
    [ACCEL_TO_DEVICE] = "accel_unpack",
};
