/* The controls of faults.c, an OpenCL layer that fails calls. They are like the CUDA double's. */
#ifndef OPENCL_FAULTS_H
#define OPENCL_FAULTS_H

#include <dlfcn.h>
#include <stdint.h>

struct opencl_faults {
    /* Every function that the library may call; ends with NULL. */
    const char *const *functions;

    uint64_t (*calls)(const char *function);
    /* While a failure is planned, each command starts late. */
    void (*fail_at)(const char *function, uint64_t n, int error);
    void (*fail_from)(const char *function, uint64_t n, int error);
    void (*clear_failures)(void);
    /* Those of the late commands that have yet to start. */
    int (*waiting_commands)(void);
};

/* NULL unless OPENCL_LAYERS has made the loader take the layer. */
static inline const struct opencl_faults *opencl_faults_find(void)
{
    void *layer = dlopen("libopencl_faults.so", RTLD_LAZY | RTLD_NOLOAD);
    return layer ? dlsym(layer, "opencl_faults") : NULL;
}

#endif
