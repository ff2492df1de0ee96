/* Bad arguments to collectives, and driver calls that fail in the middle of one. */
#include "coll/choice.h"
#include "harness/drivers.h"
#include "harness/harness.h"

enum {
    DEEPEST_CALL = 4,
    /* The first of fail_driver_calls()'s, which enqueue work. */
    COMMAND_FUNCTIONS = 4
};

/* Nothing is sent, so only the ranks whose buffer is too short make the call. */
static void refuse_short_buffer(trial_t trial, bool sends)
{
    (sends ? &trial.send : &trial.recv)->too_short = true;
    call_t *call = call_create(trial);
    call_load(call);
    call_may_fail(call);
    if (sends ? call_reads(call) : call_writes(call)) {
        CHECK_CODE(call_invoke(call), MPI_ERR_BUFFER, "past the end");
        *call_request(call) = MPI_REQUEST_NULL;
    }
    call_check_untouched(call);
    call_free(call);
}

static void one_byte_too_short(device_kind_t kind)
{
    generator_t generator = choice_generator(kind);
    for (collective_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (form_t form = 0; form < FORM_COUNT; form++) {
            bool large = (collective + form + kind) % 3 == 0;
            size_t size = large ? choice_large_size(collective, &generator) : 100;
            trial_t trial = choice_plain(collective, form, size, kind, &generator);
            trial.features =
                draw(&generator, UINT32_MAX) & (LARGE_COUNTS | IN_PLACE | DERIVED_TYPES);
            if (draw_one_in(&generator, 3))
                trial.reduction = choice_user_reduction(&generator);
            /* A block of one byte would lie wholly outside, and so be taken for other memory. */
            if (collective_has(collective, MANY_TYPES) ||
                (kind == DEVICE_CUDA && collective_has(collective, IRREGULAR) &&
                 !collective_has(collective, REDUCES)))
                trial.features |= DERIVED_TYPES;
            /* A block for MPI_PROC_NULL need not be checked. */
            if (collective_has(collective, NEIGHBOURLY))
                trial.team = team_of(TEAM_GRAPH);

            refuse_short_buffer(trial, true);
            refuse_short_buffer(trial, false);
            trial.size = 100;
            trial_try(trial);
        }
    }
    choice_settle_routes();
}

/* No driver knows the address of the block, so only the buffer's own shows what it is. */
static void block_far_outside(device_kind_t kind)
{
    buffer_t *buffer = buffer_create(test_device(kind), KIB);
    const MPI_Aint place = (MPI_Aint) 1 << 40;
    const MPI_Count count = 1;
    const char byte = 0;

    CHECK_ERROR(MPI_Allgatherv_c(&byte, 1, MPI_BYTE, buffer->mpi.buf, &count, &place,
                                 buffer->mpi.type, MPI_COMM_SELF),
                MPI_ERR_BUFFER, "");
    buffer_free(buffer);
}

static void tagged_and_untagged_types(void)
{
    if (!test_needs(DEVICE_OPENCL_ATTRIBUTES))
        return;
    buffer_t *buffer = buffer_create(test_device(DEVICE_OPENCL_ATTRIBUTES), MAX_PEERS);
    char host[MAX_PEERS] = {0};
    int counts[MAX_PEERS], places[MAX_PEERS];
    MPI_Datatype bytes[MAX_PEERS], mixed[MAX_PEERS];
    for (int i = 0; i < MAX_PEERS; i++) {
        counts[i] = 1;
        places[i] = i;
        bytes[i] = MPI_BYTE;
        mixed[i] = i == world_rank ? MPI_BYTE : buffer->mpi.type;
    }
    void *mem = buffer->mpi.buf;
    CHECK_ERROR(
        MPI_Alltoallw(mem, counts, places, mixed, host, counts, places, bytes, MPI_COMM_WORLD),
        MPI_ERR_ARG, "");
    CHECK_ERROR(
        MPI_Alltoallw(host, counts, places, bytes, mem, counts, places, mixed, MPI_COMM_WORLD),
        MPI_ERR_ARG, "");
    buffer_check_blank(buffer);
    buffer_free(buffer);
}

/* A tag makes a duplicate stand for its predefined type, and for no other. */
static void operation_that_does_not_suit(device_kind_t kind)
{
    buffer_t *buffer = buffer_create(test_device(kind), MIB);
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_FLOAT, &pair);
    MPI_Type_commit(&pair);
    device_mpi_buffer_t floats = device_mpi_buffer(buffer->memory, 0, MPI_FLOAT);
    device_mpi_buffer_t pairs = device_mpi_buffer(buffer->memory, 0, pair);

    CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, floats.buf, KIB, floats.type, MPI_BAND, MPI_COMM_WORLD),
                MPI_ERR_OP, "");
    CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, pairs.buf, KIB, pairs.type, MPI_SUM, MPI_COMM_WORLD),
                MPI_ERR_OP, "");
    buffer_check_blank(buffer);
    device_mpi_buffer_release(&pairs);
    device_mpi_buffer_release(&floats);
    MPI_Type_free(&pair);
    buffer_free(buffer);
}

static void queue_of_another_context(void)
{
    if (!test_needs(DEVICE_OPENCL_ATTACH))
        return;
    buffer_t *buffer = buffer_create(test_device(DEVICE_OPENCL_ATTACH), KIB);
    void *queue = device_raw_stream(device_default_stream(test_device(DEVICE_OPENCL_ATTRIBUTES)));
    MPI_Datatype type = type_with_attribute(MPI_BYTE, MPIX_ACCEL_CL_QUEUE, queue);
    MPI_Request request;
    CHECK_ERROR(MPI_Bcast(buffer->mpi.buf, KIB, type, 0, MPI_COMM_WORLD), MPI_ERR_ARG, "context");
    CHECK_ERROR(
        MPI_Iallreduce(MPI_IN_PLACE, buffer->mpi.buf, KIB, type, MPI_BOR, MPI_COMM_WORLD, &request),
        MPI_ERR_ARG, "context");
    buffer_check_blank(buffer);
    MPI_Type_free(&type);
    buffer_free(buffer);
}

/* Driver failures */

typedef struct {
    int rank;
    const char *function;
    int call;
    bool lasts;
    bool is_named; /* the error at that rank must name the function */
} failure_t;

/* Returns whether any rank had an error. One that had none must have the right data. */
static bool survive(trial_t trial, failure_t failure)
{
    const struct cuda_double *control = cuda_double_find();
    check_set_case("call %d%s of %s fails on rank %d", failure.call,
                   failure.lasts ? " and later" : "", failure.function, failure.rank);
    call_t *call = call_prepare(trial);
    call_may_fail(call);
    if (world_rank == failure.rank)
        (failure.lasts ? control->fail_from : control->fail_at)(failure.function, failure.call,
                                                                CUDA_ERROR_UNKNOWN);
    int code = call_start(call);
    if (code == MPI_SUCCESS)
        code = call_wait(call);
    control->clear_failures();

    if (code == MPI_SUCCESS) {
        call_check(call);
    } else {
        bool is_named = failure.is_named && world_rank == failure.rank;
        CHECK_CODE(code, MPI_ERR_OTHER, is_named ? failure.function : "");
        call_check_surroundings(call);
    }
    int failed[MAX_PEERS];
    MPI_Allgather((int[]){code != MPI_SUCCESS}, 1, MPI_INT, failed, 1, MPI_INT, MPI_COMM_WORLD);
    CHECK(failed[failure.rank] || code == MPI_SUCCESS);

    /* The failure must not stay with the request, the communicator or the pool. */
    if (trial.form != PERSISTENT) {
        call_free(call);
        call = call_create(trial);
    }
    call_load(call);
    CHECK_EQ(call_start(call), MPI_SUCCESS);
    CHECK_EQ(call_wait(call), MPI_SUCCESS);
    call_check(call);
    call_free(call);
    test_await_empty_pool();
    return failed[failure.rank];
}

static trial_t on_cuda(collective_t collective, size_t size, int rank, generator_t *generator)
{
    trial_t trial = choice_any(collective, draw(generator, FORM_COUNT), size, generator);
    if (world_rank == rank)
        trial.send = trial.recv = (placement_t){.kind = DEVICE_CUDA};
    return trial;
}

/* First, while the library has still to allocate its scratch memory. */
static void allocations_fail(void)
{
    if (!test_needs_double())
        return;
    generator_t generator = choice_generator(0);
    for (collective_t collective = REDUCE; collective < COLLECTIVE_COUNT; collective++) {
        size_t size = choice_large_size(collective, &generator);
        trial_t trial = choice_plain(collective, collective % 2, size, DEVICE_CUDA, &generator);
        trial.features = IN_PLACE;
        const char *function = collective == REDUCE ? "cuStreamCreateWithPriority" : "cuMemAlloc";
        /* The buffers for the second try are allocated after the failures have ended. */
        survive(trial, (failure_t){world_size - 1, function, 1, true, true});
    }
    choice_settle_routes();
}

/* However deep in an algorithm a call fails, the error's text has room for it. */
static void driver_calls_fail(void)
{
    static const char *const functions[] = {
        "cuMemcpyDtoHAsync", "cuMemcpyHtoDAsync", "cuMemcpyDtoDAsync",   "cuLaunchKernel",
        "cuEventRecord",     "cuEventQuery",      "cuStreamSynchronize", "cuCtxPushCurrent"};
    if (!test_needs_double())
        return;
    generator_t generator = choice_generator(1);
    for (collective_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (int i = 0; i < 2 * COUNT_OF(functions); i++) {
            failure_t failure = {.function = functions[i / 2]};
            failure.is_named = true;
            failure.rank = (int) draw(&generator, world_size);
            /* A copy that runs on while every way to wait for it fails is no real driver's doing.
             */
            failure.lasts = draw_one_in(&generator, 2) && i / 2 < COMMAND_FUNCTIONS;
            failure.call =
                draw_one_in(&generator, 2) ? 1 : draw_between(&generator, 2, DEEPEST_CALL);
            size_t size = i % 2 ? choice_large_size(collective, &generator) : 100;
            survive(on_cuda(collective, size, failure.rank, &generator), failure);
        }
    }
    choice_settle_routes();
}

/* No route can get small data off a device without this call, so the error must be seen. */
static void nothing_can_be_read(void)
{
    if (!test_needs_double())
        return;
    generator_t generator = choice_generator(2);
    for (form_t form = 0; form < FORM_COUNT; form++) {
        for (int rank = 0; rank < world_size; rank++) {
            failure_t failure = {rank, "cuMemcpyDtoHAsync", 1, true, true};
            CHECK(survive(choice_plain(ALLGATHER, form, 100, DEVICE_CUDA, &generator), failure));
            CHECK(survive(choice_plain(ALLREDUCE, form, 100, DEVICE_CUDA, &generator), failure));
        }
    }
    choice_settle_routes();
}

static void break_the_driver_for_good(void)
{
    struct cuda_calls cu = cuda_calls();
    void *address, *context = device_raw_context(test_device(DEVICE_CUDA));
    CHECK_DRIVER(cu.CtxPushCurrent(context));
    cuda_double_find()->fail_at("cuMemAlloc", 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQ(cu.MemAlloc(&address, 1), CUDA_ERROR_ILLEGAL_ADDRESS);
    cu.CtxPopCurrent(&context);
}

/* As after a kernel's fault. Rank 0 can then neither read nor free its buffers, so this is last. */
static void sticky_error(void)
{
    enum {
        CALLS = 2 * FORM_COUNT * COLLECTIVE_COUNT
    };
    if (!test_needs_double())
        return;
    static call_t *calls[CALLS];
    generator_t generator = choice_generator(3);
    if (world_rank == 0)
        test_allow_leaks(true);
    for (int i = 0; i < CALLS; i++) {
        collective_t collective = i / (2 * FORM_COUNT);
        size_t size = i % 2 ? choice_large_size(collective, &generator) : 100;
        calls[i] = call_prepare(
            choice_plain(collective, i / 2 % FORM_COUNT, size, DEVICE_CUDA, &generator));
        call_may_fail(calls[i]);
    }
    if (world_rank == 0)
        break_the_driver_for_good();

    for (int i = 0; i < CALLS; i++) {
        int code = call_start(calls[i]);
        if (code == MPI_SUCCESS)
            code = call_wait(calls[i]);
        /* In these, every rank needs some of rank 0's data. */
        collective_t collective = i / (2 * FORM_COUNT);
        bool must_fail = !collective_has(collective, ~(PERSONAL | REDUCES));
        if (code != MPI_SUCCESS || must_fail)
            CHECK_CODE(code, MPI_ERR_OTHER, "");
        else if (world_rank > 0)
            call_check(calls[i]);
        if (world_rank > 0)
            call_free(calls[i]);
    }
    test_await_empty_pool();
    choice_settle_routes();
}

static const test_case_t cases[] = {
    ONCE(allocations_fail),
    EACH_DEVICE(one_byte_too_short),
    ONCE(tagged_and_untagged_types),
    EACH_DEVICE(operation_that_does_not_suit),
    ONCE(queue_of_another_context),
    ONCE(nothing_can_be_read),
    ONCE(driver_calls_fail),
    EACH_DEVICE(block_far_outside),
    ONCE(sticky_error),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
