/*
 * Figure 1(c) of the MPI-ACC paper: for each chunk, a kernel on that chunk's stream and then at
 * once the MPI call, with no synchronisation by the program.
 */
#include "apps/common/device_kernel.h"
#include "apps/common/fatal.h"
#include "harness/drivers.h"
#include "harness/harness.h"
#include "kernels/stir.h"

#include <stdlib.h>

DEVICE_EMBED_SOURCE(stir);

enum {
    CHUNKS = 4,
    EAGER_WORDS = 25,
    GROUP_SIZE = 64,
    ROUNDS_PER_KERNEL = 1 << 20, /* over all its work items: milliseconds on a CPU */
};

typedef struct {
    device_kind_t kind;
    int computing_rank; /* the other has no kernels, and names no streams */
    bool held;          /* no kernel can start until all the MPI calls have been made */
    bool one_type;      /* whose attributes change between the calls */
    uint32_t count;     /* of words in a chunk */
    uint32_t stride;
} plan_t;

/* All the chunks, on the device and as they should be. */
typedef struct {
    device_buffer_t *memory;
    uint32_t *expected;
} array_t;

typedef struct {
    device_stream_t *stream;
    stream_hold_t hold;
    MPI_Request request;
} chunk_t;

static uint32_t chunk_start(plan_t plan, int chunk)
{
    return chunk * plan.count * plan.stride;
}

static size_t array_size(plan_t plan)
{
    return chunk_start(plan, CHUNKS) * sizeof(uint32_t);
}

static uint32_t rounds_of(plan_t plan)
{
    return ROUNDS_PER_KERNEL / plan.count + 1;
}

/* Both ranks get the same words, and new ones at each call. */
static array_t array_create(plan_t plan)
{
    size_t size = array_size(plan);
    array_t array = {device_alloc(test_device(plan.kind), size), calloc_or_die(size, 1)};
    pattern_write((uint8_t *) array.expected, message_new(plan.kind, plan.kind, size).seed, size);
    device_write(array.memory, 0, array.expected, size);
    return array;
}

/* With no rounds, a copy. The gaps stay. */
static void array_expect_stirred(plan_t plan, array_t to, array_t from, uint32_t rounds)
{
    for (uint32_t at = 0; at < chunk_start(plan, CHUNKS); at += plan.stride)
        to.expected[at] = stirred(from.expected[at], rounds);
}

static void array_check(plan_t plan, array_t array, const char *name)
{
    uint32_t *actual = calloc_or_die(array_size(plan), 1);
    device_read(array.memory, 0, actual, array_size(plan));
    for (uint32_t at = 0; at < chunk_start(plan, CHUNKS); at++) {
        if (actual[at] != array.expected[at])
            FAIL("word %u of the %s is %#x, not %#x", at, name, actual[at], array.expected[at]);
    }
    free(actual);
}

static void array_free(array_t array)
{
    device_free(array.memory);
    free(array.expected);
}

static void launch_stir(plan_t plan, device_kernel_t *kernel, array_t to, array_t from, int chunk,
                        device_stream_t *stream)
{
    uint32_t first = chunk_start(plan, chunk);
    uint32_t rounds = rounds_of(plan);
    const device_argument_t arguments[] = {
        device_buffer_argument(to.memory),
        device_buffer_argument(from.memory),
        DEVICE_VALUE(first),
        DEVICE_VALUE(plan.count),
        DEVICE_VALUE(plan.stride),
        DEVICE_VALUE(rounds),
    };
    device_launch(kernel, plan.count, GROUP_SIZE, arguments, COUNT_OF(arguments), stream);
}

static MPI_Datatype chunk_type(plan_t plan)
{
    MPI_Datatype type;
    if (plan.stride == 1)
        MPI_Type_contiguous((int) plan.count, MPI_UINT32_T, &type);
    else
        MPI_Type_vector((int) plan.count, 1, (int) plan.stride, MPI_UINT32_T, &type);
    MPI_Type_commit(&type);
    return type;
}

/* Sets the attributes of `type` for the chunk, and makes the call. `stream` may be NULL. */
static MPI_Request post(plan_t plan, array_t array, int chunk, MPI_Datatype type,
                        device_stream_t *stream)
{
    size_t offset = chunk_start(plan, chunk) * sizeof(uint32_t);
    void *buf = device_raw_buffer(array.memory);
    MPI_Request request;

    if (plan.kind == DEVICE_OPENCL_ATTRIBUTES) {
        MPI_Type_set_attr(type, MPIX_ACCEL_BUFFER_TYPE, MPIX_ACCEL_BUFFER_OPENCL);
        MPI_Type_set_attr(type, MPIX_ACCEL_CL_OFFSET, (void *) offset);
    } else {
        buf = device_mpi_buffer(array.memory, offset, type).buf;
    }
    if (stream) {
        int key = plan.kind == DEVICE_CUDA ? MPIX_ACCEL_CUDA_STREAM : MPIX_ACCEL_CL_QUEUE;
        MPI_Type_set_attr(type, key, device_raw_stream(stream));
    }

    if (world_rank == SENDER)
        MPI_Isend(buf, 1, type, RECEIVER, TAG + chunk, MPI_COMM_WORLD, &request);
    else
        MPI_Irecv(buf, 1, type, SENDER, TAG + chunk, MPI_COMM_WORLD, &request);
    return request;
}

/* The last chunk goes first, and alone: each call waits for its own stream, and for no other. */
static void complete(plan_t plan, chunk_t *chunks)
{
    bool holds = plan.held && world_rank == plan.computing_rank;

    if (plan.held)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = CHUNKS - 1; i >= 0; i--) {
        if (holds) {
            test_check_incomplete(chunks[i].request);
            stream_release(chunks[i].hold);
        }
        MPI_Wait(&chunks[i].request, MPI_STATUS_IGNORE);
    }
}

/* The kernels write `to` from `from`, and MPI is given `message`, which is one of the two. */
static void compute_and_post(plan_t plan, device_kernel_t *kernel, array_t to, array_t from,
                             array_t message)
{
    chunk_t chunks[CHUNKS];
    MPI_Datatype shared_type = chunk_type(plan);

    for (int i = 0; i < CHUNKS; i++) {
        chunks[i].stream = device_stream_create(test_device(plan.kind));
        if (plan.held)
            chunks[i].hold = stream_hold(plan.kind, chunks[i].stream);
    }
    for (int i = 0; i < CHUNKS; i++) {
        MPI_Datatype type = plan.one_type ? shared_type : chunk_type(plan);
        launch_stir(plan, kernel, to, from, i, chunks[i].stream);
        chunks[i].request = post(plan, message, i, type, chunks[i].stream);
        if (!plan.one_type)
            MPI_Type_free(&type);
    }
    complete(plan, chunks);

    for (int i = 0; i < CHUNKS; i++) {
        device_stream_wait(chunks[i].stream);
        device_stream_destroy(chunks[i].stream);
    }
    MPI_Type_free(&shared_type);
}

static void only_post(plan_t plan, array_t message)
{
    chunk_t chunks[CHUNKS] = {0};
    MPI_Datatype type = chunk_type(plan);

    for (int i = 0; i < CHUNKS; i++)
        chunks[i].request = post(plan, message, i, type, NULL);
    complete(plan, chunks);
    MPI_Type_free(&type);
}

/* A sender's kernel writes the message. A receiver's reads what the message will replace. */
static void run(plan_t plan, device_kernel_t *kernel)
{
    array_t source = array_create(plan);
    array_t target = array_create(plan);
    array_t other = array_create(plan);

    if (world_rank != plan.computing_rank)
        only_post(plan, world_rank == SENDER ? source : target);
    else if (world_rank == SENDER)
        compute_and_post(plan, kernel, source, other, source);
    else
        compute_and_post(plan, kernel, other, target, target);

    if (world_rank == RECEIVER) {
        if (plan.computing_rank == SENDER) {
            array_expect_stirred(plan, source, other, rounds_of(plan));
        } else {
            array_expect_stirred(plan, other, target, rounds_of(plan));
            array_check(plan, other, "kernels' results");
        }
        array_expect_stirred(plan, target, source, 0);
        array_check(plan, target, "receive buffer");
    }
    array_free(other);
    array_free(target);
    array_free(source);
}

static void run_each_layout(plan_t plan)
{
    const char *reason = device_source_unavailable(plan.kind, &stir_source);
    if (reason) {
        test_skip("%s", reason);
        return;
    }
    if (plan.held && !test_needs_holds(plan.kind))
        return;

    device_program_t *program = device_program_load(test_device(plan.kind), &stir_source);
    device_kernel_t *kernel = device_kernel_create(program, "stir");
    for (int variant = 0; variant < 8; variant++) {
        plan.count = variant & 1 ? message_large_size() / sizeof(uint32_t) : EAGER_WORDS;
        plan.stride = variant & 2 ? 3 : 1;
        plan.one_type = variant & 4;
        check_set_step("%u words at a stride of %u, %s", plan.count, plan.stride,
                       plan.one_type ? "one datatype" : "a datatype for each chunk");
        run(plan, kernel);
    }
    device_kernel_destroy(kernel);
    device_program_free(program);

    /* A small message's route depends on whether its kernel had finished. */
    routes_reset();
}

static void send_behind_running_kernels(device_kind_t kind)
{
    run_each_layout((plan_t){.kind = kind, .computing_rank = SENDER});
}

static void send_behind_held_kernels(device_kind_t kind)
{
    run_each_layout((plan_t){.kind = kind, .computing_rank = SENDER, .held = true});
}

static void receive_behind_running_kernels(device_kind_t kind)
{
    run_each_layout((plan_t){.kind = kind, .computing_rank = RECEIVER});
}

static void receive_behind_held_kernels(device_kind_t kind)
{
    run_each_layout((plan_t){.kind = kind, .computing_rank = RECEIVER, .held = true});
}

static const test_case_t cases[] = {
    EACH_DEVICE(send_behind_running_kernels),
    EACH_DEVICE(send_behind_held_kernels),
    EACH_DEVICE(receive_behind_running_kernels),
    EACH_DEVICE(receive_behind_held_kernels),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
