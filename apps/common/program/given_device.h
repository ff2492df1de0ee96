/* An application's device, as the MPI library's placement deals them out. */
#ifndef APPS_PROGRAM_GIVEN_DEVICE_H
#define APPS_PROGRAM_GIVEN_DEVICE_H

#include "device_kernel.h"

typedef enum {
    API_AUTO,
    API_CUDA,
    API_OPENCL,
    API_COUNT
} device_api_t;

/* "auto", "cuda" or "opencl". Like those of arguments.h, it says what is wrong. */
bool parse_device_api(const char *text, device_api_t *api);

/*
 * Collective. The best device of that API that can run the source. If any rank has none, one rank
 * says why and all get NULL.
 */
device_t *open_given_device(device_api_t api, const device_source_t *source);

#endif
