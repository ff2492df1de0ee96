/*
 * Runs a program's cases over the kinds of memory.
 *
 * Every rank runs every case. After each run the harness checks that the messages took the routes
 * that the case expected, that the pool is empty and that no message is left unreceived.
 */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include "check.h"
#include "message.h"
#include "routes.h"
#include "tool.h"

#include <mpi_accel.h>

/* Every program has all of the harness, and some must load on a stock MPICH too. */
#pragma weak MPIX_ACCEL_BUFFER_TYPE
#pragma weak MPIX_ACCEL_CL_OFFSET
#pragma weak MPIX_ACCEL_CL_QUEUE
#pragma weak MPIX_ACCEL_CUDA_STREAM
#pragma weak MPIX_Accel_cl_attach
#pragma weak MPIX_Accel_cl_detach

#define COUNT_OF(array) ((int) (sizeof(array) / sizeof(*(array))))

extern int world_rank;
extern int world_size;

typedef struct {
    const char *name;
    void (*once)(void);
    /* For each kind of memory but the host's. */
    void (*each_device)(device_kind_t kind);
    /* For each pairing of kinds, the host's included. */
    void (*each_pairing)(device_kind_t from, device_kind_t to);
    /* For each pairing at each size: 0, 1, small, either side of the eager size, and large. */
    void (*each_message)(message_t message);
    /* If not 0, both ends have gaps, and the sizes are this one and a large multiple of it. */
    size_t unit;
} test_case_t;

// clang-format off
#define ONCE(function) {#function, .once = (function)}
#define EACH_DEVICE(function) {#function, .each_device = (function)}
#define EACH_PAIRING(function) {#function, .each_pairing = (function)}
#define EACH_MESSAGE(function) {#function, .each_message = (function)}
// clang-format on

/* main() for the cases that the arguments name, or for all. */
int test_main(int argc, char **argv, const test_case_t *cases, int count);
int test_main_threaded(int argc, char **argv, const test_case_t *cases, int count);

/*
 * main() for ONCE cases that need a process to themselves. The argument names one, which calls
 * test_init() and test_finalize() itself.
 */
int test_scenario(int argc, char **argv, const test_case_t *cases, int count);
void test_init(int thread_level);
void test_finalize(void);
/* Asks nothing of the library beyond standard MPI, and pairs with MPI_Finalize. */
void test_init_plain(int thread_level);

/* The case cannot run here, and should return. */
void test_skip(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Whether the machine has the kind. If not, the run is skipped, or fails under REQUIRE_ALL=1. */
bool test_needs(device_kind_t kind);
/* Device 0 of the kind, opened at first use. The two OpenCL kinds have a context each. */
device_t *test_device(device_kind_t kind);
/*
 * The kinds that the machine has, the host's first. Returns their number. Opens CUDA's device,
 * since the rules of routes take it that a host receiver has a context.
 */
int test_kinds(device_kind_t kinds[DEVICE_KIND_COUNT]);

/* While it is set, what this thread allocates need never be freed. For LeakSanitizer. */
void test_allow_leaks(bool allowed);
/* The same for every thread, and for good. */
void test_ignore_all_leaks(void);

/* Of this process alone. Closing it deletes it. */
MPI_File test_temporary_file(void);

/* Gives MPI many chances to progress, or to do what it must not. */
void test_poll(void);
/* Polls, and fails if the request completes. */
void test_check_incomplete(MPI_Request request);
/* Poll until the performance variable has the value, or the pool is empty. */
void test_await_value(const char *variable, uint64_t value);
void test_await_empty_pool(void);

#endif
