/* The CUDA double fails calls. No queue may stay parked, and no wrong byte may pass for right. */
#include "enqueue/queue.h"
#include "enqueue/recorder.h"
#include "enqueue/way.h"
#include "harness/gapped.h"
#include "harness/ints.h"

enum {
    DEEPEST_CALL = 8,
    SMALL_SIZE = 100
};

/* All that creating a stream, an enqueue call or a transfer might use. */
static const char *const functions[] = {
    "cuCtxGetCurrent",
    "cuCtxPushCurrent",
    "cuEventCreate",
    "cuEventQuery",
    "cuEventRecord",
    "cuEventSynchronize",
    "cuIpcGetMemHandle",
    "cuIpcOpenMemHandle",
    "cuLaunchHostFunc",
    "cuLaunchKernel",
    "cuMemAlloc",
    "cuMemAllocAsync",
    "cuMemHostAlloc",
    "cuMemHostRegister",
    "cuMemHostGetDevicePointer",
    "cuMemcpy2DAsync",
    "cuMemcpyAsync",
    "cuMemcpyDtoHAsync",
    "cuMemcpyHtoDAsync",
    "cuModuleLoadData",
    "cuPointerGetAttributes",
    "cuPointerSetAttribute",
    "cuStreamCreateWithPriority",
    "cuStreamGetCtx",
    "cuStreamQuery",
    "cuStreamSynchronize",
    "cuStreamWaitEvent",
    "cuStreamWaitValue32",
    "cuStreamWriteValue32",
};

static const struct cuda_double *control;

static bool has_double(void)
{
    control = test_needs_double();
    return control != NULL;
}

typedef struct {
    int rank;
    const char *function;
    int call;
    uint64_t calls_before;
} fault_t;

static void fault_arm(fault_t *fault)
{
    fault->calls_before = control->calls(fault->function);
    if (world_rank == fault->rank)
        control->fail_at(fault->function, fault->call, CUDA_ERROR_UNKNOWN);
}

/* Collective. Returns whether the function was called often enough to fail. */
static bool fault_disarm(const fault_t *fault)
{
    int reached = control->calls(fault->function) - fault->calls_before >= (uint64_t) fault->call;
    control->clear_failures();
    MPI_Bcast(&reached, 1, MPI_INT, fault->rank, MPI_COMM_WORLD);
    return reached;
}

/* Fails each call of each function in turn, for as long as `attempt` gets that far. */
static void sweep(int rank, bool (*attempt)(fault_t fault, const void *plan), const void *plan)
{
    for (int i = 0; i < COUNT_OF(functions); i++)
        for (fault_t fault = {rank, functions[i], 1, 0};
             fault.call <= DEEPEST_CALL && attempt(fault, plan); fault.call++)
            continue;
}

/* queue_finish() would abort on a failure that was meant for the library. */
static int synchronize(const queue_t *queue)
{
    int result;
    do
        result = cuda_memory_calls().StreamSynchronize(device_raw_stream(queue->work));
    while (result == CUDA_ERROR_UNKNOWN);
    return result;
}

/* The error of an enqueue call, or else of its operation. It must have been reported once. */
static int outcome(const queue_t *queue, int code_of_call)
{
    int rank, late_code = MPI_Comm_rank(queue->comm, &rank);
    CHECK(code_of_call == MPI_SUCCESS || late_code == MPI_SUCCESS);
    int code = code_of_call != MPI_SUCCESS ? code_of_call : late_code;
    CHECK_EQ(recorder_take().calls, code != MPI_SUCCESS);
    if (code != MPI_SUCCESS)
        CHECK_CODE(code, MPI_ERR_OTHER, "");
    return code;
}

/* Collective. Only the faulty rank may fail by itself. */
static void check_blame(const fault_t *fault, int code)
{
    int failed[2];
    MPI_Allgather((int[]){code != MPI_SUCCESS}, 1, MPI_INT, failed, 1, MPI_INT, MPI_COMM_WORLD);
    CHECK(failed[fault->rank] || !failed[1 - fault->rank]);
}

typedef struct {
    queue_t queue;
    size_t size;
    gapped_t layout; /* GAPPED_COUNT for none */
} plan_t;

/* As with ordinary calls, one that is refused moves nothing, and so can be made again. */
static bool transfer_with_fault(fault_t fault, const void *argument)
{
    const plan_t *plan = argument;
    const queue_t *queue = &plan->queue;
    announce_step("%zu bytes, layout %d, call %d of %s fails on rank %d", plan->size, plan->layout,
                  fault.call, fault.function, fault.rank);
    message_t message = gapped_message(DEVICE_CUDA, DEVICE_CUDA, plan->size);
    MPI_Datatype type = plan->layout == GAPPED_COUNT ? MPI_BYTE : gapped_type(plan->layout);
    typed_t *buffer = (world_rank == SENDER ? typed_source : typed_target)(message, type);
    MPI_Status status = {0};
    MPI_Request none;
    end_t end = end_of(buffer, queue->comm, &status);

    fault_arm(&fault);
    int refusal = end_post(WAY_BLOCKING, end, &none);
    if (refusal != MPI_SUCCESS) {
        CHECK_EQ(world_rank, fault.rank);
        CHECK_CODE(refusal, MPI_ERR_OTHER, "");
        CHECK_EQ(recorder_take().calls, 1);
        CHECK_EQ(end_post(WAY_BLOCKING, end, &none), MPI_SUCCESS);
    }
    CHECK_DRIVER(synchronize(queue));
    bool reached = fault_disarm(&fault);

    int code = outcome(queue, MPI_SUCCESS);
    check_blame(&fault, code);
    queue_check_no_message(queue);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(code == MPI_SUCCESS || (reached && refusal == MPI_SUCCESS));
    if (code == MPI_SUCCESS || world_rank == SENDER) {
        end_check_and_free(message, buffer, &status);
    } else {
        CHECK_CODE(status.MPI_ERROR, MPI_ERR_OTHER, "");
        typed_check_gaps(buffer);
        typed_free(buffer);
    }
    type_release(type);
    return reached;
}

static queue_t open_recorded(void)
{
    queue_t queue = queue_open(DEVICE_CUDA);
    recorder_attach(queue.comm);
    return queue;
}

static void sweep_transfers(size_t size, gapped_t layout)
{
    plan_t plan = {open_recorded(), size, layout};
    sweep(SENDER, transfer_with_fault, &plan);
    sweep(RECEIVER, transfer_with_fault, &plan);
    queue_close(&plan.queue);
    test_await_empty_pool();
}

static void in_contiguous_transfers(void)
{
    if (!has_double())
        return;
    sweep_transfers(SMALL_SIZE, GAPPED_COUNT);
    sweep_transfers(message_large_size(), GAPPED_COUNT);
}

static void in_transfers_with_gaps(void)
{
    if (!has_double())
        return;
    sweep_transfers(message_large_size(), GAPPED_LIST);
    sweep_transfers(message_large_size(), GAPPED_WIDE_ROWS);
}

static bool create_with_fault(fault_t fault, const void *work)
{
    announce_step("call %d of %s fails", fault.call, fault.function);
    MPI_Info info = queue_info(DEVICE_CUDA, device_raw_stream(work));
    queue_t queue = {.kind = DEVICE_CUDA, .work = (device_stream_t *) work};
    fault_arm(&fault);
    int code = TRY(MPIX_Stream_create(info, &queue.stream));
    bool reached = fault_disarm(&fault);
    CHECK(reached || code == MPI_SUCCESS);
    MPI_Info_free(&info);
    queue_finish(&queue);
    if (code != MPI_SUCCESS)
        return reached;

    ints_t ints = ints_create(DEVICE_CUDA, 1, 0);
    int sent = TAG;
    MPIX_Stream_comm_create(MPI_COMM_SELF, queue.stream, &queue.comm);
    MPIX_Sendrecv_enqueue(&sent, 1, MPI_INT, 0, TAG, INTS_OF(ints), 0, TAG, queue.comm,
                          MPI_STATUS_IGNORE);
    MPI_Comm_free(&queue.comm);
    MPIX_Stream_free(&queue.stream);
    ints_check(&ints, TAG);
    ints_free(&ints);
    return reached;
}

/* A stream is either refused or works. Nothing stays allocated, as the harness then checks. */
static void while_creating_a_stream(void)
{
    if (!has_double())
        return;
    device_stream_t *work = device_stream_create(test_device(DEVICE_CUDA));
    sweep(0, create_with_fault, work);
    device_stream_destroy(work);
    routes_reset();
}

/* The faulty rank goes on to the end, and the other, which depends on it, gets the error too. */
static void in_a_collective(void)
{
    if (!has_double())
        return;
    queue_t queue = open_recorded();
    for (int large = 0; large < 2; large++) {
        ints_t ints = ints_create(DEVICE_CUDA, large ? ints_large_count() : 1, 1);
        if (world_rank == 0)
            control->fail_from("cuMemcpyDtoHAsync", 1, CUDA_ERROR_UNKNOWN);
        int code = MPIX_Allreduce_enqueue(MPI_IN_PLACE, INTS_OF(ints), MPI_SUM, queue.comm);
        CHECK_DRIVER(synchronize(&queue));
        control->clear_failures();
        if (outcome(&queue, code) == MPI_SUCCESS)
            ints_check(&ints, world_size);

        ints_set(&ints, 1);
        CHECK_EQ(MPIX_Allreduce_enqueue(MPI_IN_PLACE, INTS_OF(ints), MPI_SUM, queue.comm),
                 MPI_SUCCESS);
        queue_finish(&queue);
        CHECK_EQ(outcome(&queue, MPI_SUCCESS), MPI_SUCCESS);
        ints_check(&ints, world_size);
        ints_free(&ints);
    }
    queue_close(&queue);
}

/* As if one of the program's kernels had faulted. The driver never recovers. */
static void break_the_context(const queue_t *queue)
{
    control->fail_at("cuStreamSynchronize", 1, CUDA_ERROR_ILLEGAL_ADDRESS);
    CHECK_EQ(synchronize(queue), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void free_broken_stream(queue_t *queue)
{
    CHECK_CODE(MPIX_Stream_free(&queue->stream), MPI_ERR_OTHER, "ILLEGAL_ADDRESS");
    CHECK_EQ(queue->stream, MPIX_STREAM_NULL);
    CHECK(recorder_take().calls > 0);
}

/*
 * Last. The sender's queue never reaches its send, and the receiver's is parked, when each breaks.
 * The receiver first learns that the send has failed.
 */
static void sticky_error(void)
{
    if (!has_double())
        return;
    test_allow_leaks(true);
    queue_t queue = open_recorded();
    message_t message = message_new(DEVICE_CUDA, DEVICE_CUDA, SMALL_SIZE);
    typed_t *buffer = end_buffer(message);
    test_allow_leaks(false);
    end_t end = end_of(buffer, queue.comm, MPI_STATUS_IGNORE);
    if (world_rank == SENDER) {
        stream_hold_t hold = stream_hold(DEVICE_CUDA, queue.work);
        end_run(WAY_BLOCKING, end);
        break_the_context(&queue);
        stream_release(hold);
        free_broken_stream(&queue);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(NULL, 0, MPI_BYTE, RECEIVER, TAG, queue.comm);
    } else {
        end_run(WAY_BLOCKING, end);
        queue_finish(&queue);
        CHECK(outcome(&queue, MPI_SUCCESS) != MPI_SUCCESS);
        end_run(WAY_BLOCKING, end);
        break_the_context(&queue);
        MPI_Barrier(MPI_COMM_WORLD);
        MPIX_Stream_free(&queue.stream);
        CHECK_EQ(queue.stream, MPIX_STREAM_NULL);
    }
    MPI_Comm_free(&queue.comm);
    test_await_empty_pool();
    routes_reset();
}

static const test_case_t cases[] = {
    ONCE(while_creating_a_stream),
    ONCE(in_contiguous_transfers),
    ONCE(in_transfers_with_gaps),
    ONCE(in_a_collective),
    ONCE(sticky_error),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
