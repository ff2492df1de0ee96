/* Fails each driver call that one end of a message makes, in turn. The calls are found by counting
 * those of a clean transfer, so one that the library learns later is swept too. */
#include "harness/drivers.h"
#include "harness/gapped.h"
#include "harness/harness.h"
#include "test/opencl-platform/faults.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Only a function that is polled is called more often. */
    MOST_CALLS = 24,
    MOST_FUNCTIONS = 256,
    OPENCL_OUT_OF_RESOURCES = -5,
};

#define FUNCTION(name, ...) #name,
#define STREAM_FUNCTION FUNCTION
#define REFUSED(...)
#define OLD_ABI(...)
static const char *const cuda_functions[] = {
#include "test/cuda-double/api/functions.def"
    NULL};

typedef struct {
    struct opencl_faults driver; /* or the double's like controls */
    int error;
    message_t message;
    int gaps; /* a gapped_t; GAPPED_COUNT for none */
    int failing_rank;
    bool is_first; /* in its context, so that the library has still to set that up */
} sweep_t;

typedef struct {
    const char *function; /* NULL for none */
    int call;
    bool repeats;
} fault_t;

static long faults_tried, faults_reported;
static bool is_swept[MOST_FUNCTIONS];

static int no_waiting_commands(void)
{
    return 0;
}

static bool find_driver(device_kind_t kind, sweep_t *sweep)
{
    test_device(kind);
    if (kind == DEVICE_CUDA) {
        const struct cuda_double *cuda = test_needs_double();
        if (cuda)
            sweep->driver =
                (struct opencl_faults){cuda_functions,  cuda->calls,          cuda->fail_at,
                                       cuda->fail_from, cuda->clear_failures, no_waiting_commands};
        sweep->error = CUDA_ERROR_UNKNOWN;
        return cuda != NULL;
    }
    if (!opencl_faults_find()) {
        CHECK(!getenv("REQUIRE_ALL"));
        test_skip("needs an OpenCL loader that takes layers");
        return false;
    }
    sweep->driver = *opencl_faults_find();
    sweep->error = OPENCL_OUT_OF_RESOURCES;
    return true;
}

/* Nothing but the message itself tells the other end that this one has failed. */
static int move(message_t message, typed_t *buffer, MPI_Status *status)
{
    MPI_Request request;

    if (message.blocks && world_rank == SENDER)
        return TRY(MPI_Send(ELEMENTS_OF(buffer), RECEIVER, TAG, MPI_COMM_WORLD));
    if (message.blocks)
        return TRY(MPI_Recv(ELEMENTS_OF(buffer), SENDER, TAG, MPI_COMM_WORLD, status));
    if (world_rank == SENDER)
        MPI_Isend(ELEMENTS_OF(buffer), RECEIVER, TAG, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(ELEMENTS_OF(buffer), SENDER, TAG, MPI_COMM_WORLD, &request);
    return TRY(MPI_Wait(&request, status));
}

static void check_outcome(const sweep_t *sweep, int code, typed_t *buffer, const MPI_Status *status)
{
    int failed[2];

    if (code != MPI_SUCCESS)
        CHECK_CODE(code, MPI_ERR_OTHER, "");
    if (world_rank == SENDER) {
        typed_check(buffer);
    } else if (code == MPI_SUCCESS) {
        message_check_status(sweep->message, status, SENDER, TAG);
        typed_check_pattern(buffer, sweep->message.seed, sweep->message.size);
    } else {
        typed_check_gaps(buffer);
    }
    MPI_Allgather((int[]){code != MPI_SUCCESS}, 1, MPI_INT, failed, 1, MPI_INT, MPI_COMM_WORLD);
    CHECK(failed[sweep->failing_rank] || !failed[1 - sweep->failing_rank]);
    faults_reported += failed[sweep->failing_rank];
}

static void count_calls(const sweep_t *sweep, int sign, int counts[])
{
    for (int i = 0; sweep->driver.functions[i]; i++)
        counts[i] += sign * (int) sweep->driver.calls(sweep->driver.functions[i]);
}

/* Adds this rank's calls to `counts`. */
static void transfer(sweep_t *sweep, fault_t fault, int counts[])
{
    const message_t *message = &sweep->message;
    const device_kind_t kind = world_rank == SENDER ? message->from : message->to;
    const bool fails = world_rank == sweep->failing_rank;

    sweep->message.seed++;
    check_set_step("%s%zu bytes of type %d%s; call %d%s of %s fails on rank %d",
                   sweep->is_first ? "the first " : "", message->size, sweep->gaps,
                   message->blocks ? ", blocking" : "", fault.call, fault.repeats ? "+" : "",
                   fault.function ? fault.function : "nothing", sweep->failing_rank);

    if (getenv("TEST_VERBOSE") && fails)
        printf("call %d%s of %s\n", fault.call, fault.repeats ? "+" : "",
               fault.function ? fault.function : "nothing");

    /* No other part of the program keeps the second CUDA device's context alive. */
    device_t *device = sweep->is_first && fails
                           ? device_open(kind, kind == DEVICE_CUDA ? device_count(kind) - 1 : 0)
                           : test_device(kind);
    MPI_Datatype type = sweep->gaps == GAPPED_COUNT ? MPI_BYTE : gapped_type(sweep->gaps);
    const int count = (int) message->size / (type == MPI_BYTE ? 1 : GAPPED_SIZE);
    typed_t *buffer = typed_create(device, type, count, message->seed + world_rank);
    MPI_Status status;

    if (world_rank == SENDER)
        typed_fill(buffer, message->seed);
    count_calls(sweep, -1, counts);
    if (fails && fault.function)
        (fault.repeats ? sweep->driver.fail_from : sweep->driver.fail_at)(fault.function,
                                                                          fault.call, sweep->error);

    const int code = move(*message, buffer, &status);
    /* The program may do as it likes with its buffer now, and the library with its slots. */
    CHECK_EQ(sweep->driver.waiting_commands(), 0);
    sweep->driver.clear_failures();
    count_calls(sweep, 1, counts);

    CHECK(fault.function || code == MPI_SUCCESS);
    check_outcome(sweep, code, buffer, &status);
    test_await_empty_pool();
    typed_free(buffer);
    if (type != MPI_BYTE)
        MPI_Type_free(&type);
    if (device != test_device(kind))
        device_close(device);
}

static void fail_each_call(sweep_t *sweep)
{
    int counts[MOST_FUNCTIONS] = {0}, unused[MOST_FUNCTIONS] = {0};
    const long tried = faults_tried, reported = faults_reported;

    transfer(sweep, (fault_t){0}, unused);
    transfer(sweep, (fault_t){0}, counts);
    MPI_Bcast(counts, MOST_FUNCTIONS, MPI_INT, sweep->failing_rank, MPI_COMM_WORLD);
    for (int i = 0; sweep->driver.functions[i]; i++) {
        const char *function = sweep->driver.functions[i];

        is_swept[i] |= counts[i] > 0;
        for (int call = 1; call <= counts[i] && call <= MOST_CALLS; call++, faults_tried++)
            transfer(sweep, (fault_t){function, call, false}, unused);
        for (int call = 1; call <= counts[i] && call <= 2; call++, faults_tried++)
            transfer(sweep, (fault_t){function, call, true}, unused);
    }
    transfer(sweep, (fault_t){0}, unused);
    CHECK(faults_tried > tried && faults_reported > reported);
}

static void sweep_both_ends(sweep_t sweep, device_kind_t kind, device_kind_t other, size_t size)
{
    for (sweep.failing_rank = 0; sweep.failing_rank < 2; sweep.failing_rank++) {
        for (int blocks = sweep.is_first; blocks < 2; blocks++) {
            sweep.message = sweep.failing_rank == SENDER ? gapped_message(kind, other, size)
                                                         : gapped_message(other, kind, size);
            sweep.message.blocks = blocks;
            fail_each_call(&sweep);
        }
    }
}

/* Before a sweep this shows which route is swept, and after it that no failure has barred that. */
static void check_usual_route(device_kind_t kind, route_t doubtful)
{
    message_t message = message_new(kind, kind, message_large_size());

    message.doubtful = doubtful;
    routes_reset();
    message_transfer(message);
    routes_check();
}

static void report(const sweep_t *sweep, device_kind_t kind)
{
    if (world_rank == 0) {
        printf("%s: %ld failures, of which %ld became errors, in", device_kind_name(kind),
               faults_tried, faults_reported);
        for (int i = 0; sweep->driver.functions[i]; i++) {
            if (is_swept[i])
                printf(" %s", sweep->driver.functions[i]);
        }
        printf("\n");
    }
    memset(is_swept, 0, sizeof(is_swept));
    faults_tried = faults_reported = 0;
}

static void while_moving(device_kind_t kind)
{
    const int layouts[] = {GAPPED_COUNT, GAPPED_WIDE_ROWS, GAPPED_LIST};
    sweep_t sweep = {0};

    if (!find_driver(kind, &sweep))
        return;
    check_usual_route(kind, 0);
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        sweep.gaps = layouts[i];
        sweep_both_ends(sweep, kind, kind, GAPPED_SIZE);
        sweep_both_ends(sweep, kind, kind, message_large_size());
        if (sweep.gaps == GAPPED_COUNT)
            sweep_both_ends(sweep, kind, DEVICE_HOST, message_large_size());
    }
    /* A mapping that could not be closed is in the way of later ones at its address. */
    check_usual_route(kind, ROUTE_IPC);
    report(&sweep, kind);
}

/* Some of these failures make the library do without pinning or kernels for good. */
static void while_setting_up(device_kind_t kind)
{
    sweep_t sweep = {.gaps = GAPPED_LIST, .is_first = true};

    if (kind == DEVICE_OPENCL_ATTACH || !find_driver(kind, &sweep))
        return;
    sweep_both_ends(sweep, kind, kind, message_large_size());
    routes_reset();
    report(&sweep, kind);
}

static const test_case_t cases[] = {EACH_DEVICE(while_moving), EACH_DEVICE(while_setting_up)};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
