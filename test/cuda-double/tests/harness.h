/* What the double's own tests share. A driver starts only once, so each test gets a process. */
#ifndef CUDA_DOUBLE_TESTS_HARNESS_H
#define CUDA_DOUBLE_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../api/driver.h"
#include "../cuda_double.h"

#define KIB ((size_t) 1 << 10)
#define MIB ((size_t) 1 << 20)

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define OK(call) assert_int_equal((call), CUDA_SUCCESS)
#define FAILS(call, error) assert_int_equal((call), CUDA_ERROR_##error)

/* A function to run in a fresh process, and how that process must end. */
struct scenario {
    const char *name;
    void (*run)(void);
    const char *setting; /* NAME=VALUE for its environment */
    int signal;
    int exit_status;
    const char *message; /* part of its output */
};

/* clang-format off */
#define SCENARIO(function) {.name = #function, .run = (function)}
#define SCENARIO_WITH(function, ...) {.name = #function, .run = (function), __VA_ARGS__}
/* clang-format on */

/* Returns the exit status for main. */
int run_scenarios(const struct scenario *scenarios, size_t count);

extern const struct cuda_double *control;
struct cuda_double_stats stats_of(int device);

/* cuInit, then makes the device's primary context current. */
CUcontext start(CUdevice device);

CUstream new_stream(unsigned flags);
CUevent new_event(void);
CUevent record(CUstream stream);

/* Each returns memory that already holds `value` in every byte. */
CUdeviceptr device_bytes(size_t size, int value);
unsigned char *pinned_bytes(size_t size, int value);
unsigned char *pageable_bytes(size_t size, int value);

bool holds(const unsigned char *host, size_t size, int value);

/* Reads through a new non-blocking stream, so it sees only what has really arrived. */
bool device_holds(CUdeviceptr address, size_t size, int value);

uint64_t attribute_of(CUdeviceptr address, CUpointer_attribute attribute);

double milliseconds_now(void);
void sleep_milliseconds(int milliseconds);

#endif
