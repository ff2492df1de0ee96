/* Queues that device.h does not make: CUDA's legacy stream, and OpenCL's out of order. */
#include "enqueue/queue.h"
#include "enqueue/way.h"
#include "harness/cuda_memory.h"
#include "harness/sample.h"

enum {
    SMALL_SIZE = 100,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
};

typedef struct {
    device_kind_t kind;
    void *handle;
    MPIX_Stream stream;
    MPI_Comm comm;
} raw_queue_t;

static raw_queue_t raw_queue_open(device_kind_t kind, void *handle)
{
    raw_queue_t queue = {.kind = kind, .handle = handle};
    MPI_Info info = queue_info(kind, handle);
    MPIX_Stream_create(info, &queue.stream);
    MPI_Info_free(&info);
    MPIX_Stream_comm_create(MPI_COMM_WORLD, queue.stream, &queue.comm);
    return queue;
}

static void raw_queue_close(raw_queue_t *queue)
{
    MPI_Comm_free(&queue->comm);
    MPIX_Stream_free(&queue->stream);
    routes_reset();
}

/* The sender's queue copies `data` to `travelling`, and the receiver's copies it back. */
typedef struct {
    message_t message;
    buffer_t *data;
    buffer_t *travelling;
    buffer_t *from;
    buffer_t *to;
} relay_t;

static relay_t relay_create(device_t *device, way_t way)
{
    device_kind_t kind = device_kind(device);
    relay_t relay = {.message =
                         message_new(kind, kind, way % 2 ? message_large_size() : SMALL_SIZE)};
    announce_step("%s, %zu bytes", way_name(way), relay.message.size);
    relay.data = buffer_create(device, relay.message.size);
    relay.travelling = buffer_create(device, relay.message.size);
    relay.from = world_rank == SENDER ? relay.data : relay.travelling;
    relay.to = world_rank == SENDER ? relay.travelling : relay.data;
    if (world_rank == SENDER)
        buffer_fill(relay.data, relay.message.seed, relay.message.size);
    return relay;
}

static void relay_enqueue(relay_t relay, way_t way, MPI_Comm comm)
{
    end_run(way, (end_t){world_rank == SENDER, BYTES_OF(relay.travelling), 1 - world_rank, TAG,
                         comm, MPI_STATUS_IGNORE});
}

static void relay_check_and_free(relay_t relay)
{
    buffer_check(relay.data, relay.message.seed, relay.message.size);
    buffer_free(relay.data);
    buffer_free(relay.travelling);
}

static void enter(const device_t *device)
{
    CHECK_DRIVER(cuda_calls().CtxPushCurrent(device_raw_context(device)));
}

static void leave(void)
{
    void *context;
    CHECK_DRIVER(cuda_calls().CtxPopCurrent(&context));
}

static void copy_on_the_legacy_stream(const device_t *device, relay_t relay)
{
    enter(device);
    CHECK_DRIVER(cuda_memory_calls().MemcpyAsync(relay.to->mpi.buf, relay.from->mpi.buf,
                                                 relay.message.size, NULL));
    leave();
}

/* The context that counts was current when the stream was created. None is at the calls. */
static void use_legacy_stream_of(device_t *device)
{
    enter(device);
    raw_queue_t queue = raw_queue_open(DEVICE_CUDA, NULL);
    leave();
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++) {
        void *current;
        relay_t relay = relay_create(device, way);
        if (world_rank == SENDER)
            copy_on_the_legacy_stream(device, relay);
        relay_enqueue(relay, way, queue.comm);
        CHECK_DRIVER(cuda_calls().CtxGetCurrent(&current));
        CHECK(!current);
        if (world_rank == RECEIVER)
            copy_on_the_legacy_stream(device, relay);

        enter(device);
        CHECK_DRIVER(cuda_memory_calls().StreamSynchronize(NULL));
        leave();
        relay_check_and_free(relay);
    }
    raw_queue_close(&queue);
}

static void legacy_stream(void)
{
    if (test_needs(DEVICE_CUDA))
        use_legacy_stream_of(test_device(DEVICE_CUDA));
}

static void legacy_stream_of_a_second_device(void)
{
    if (!test_needs_two_gpus())
        return;
    device_t *second = device_open(DEVICE_CUDA, 1);
    use_legacy_stream_of(second);
    device_close(second);
}

/* Pool memory makes ordinary transfers wait for the legacy stream, which is now the parked one. */
static void pool_memory_on_the_legacy_stream(void)
{
    if (!test_needs(DEVICE_CUDA) || !test_needs_cuda_memory(test_device(DEVICE_CUDA), CUDA_POOL))
        return;
    device_t *device = test_device(DEVICE_CUDA);
    memory_t memory = cuda_memory(device, CUDA_POOL);
    sample_t sample = sample_create(&memory, SAMPLE_CONTIGUOUS, sample_large_size());
    (world_rank == SENDER ? sample_fill : sample_expect)(&sample, TAG);

    enter(device);
    raw_queue_t queue = raw_queue_open(DEVICE_CUDA, NULL);
    end_run(WAY_BLOCKING, (end_t){world_rank == SENDER, SAMPLE_ARGUMENTS(sample), 1 - world_rank,
                                  TAG, queue.comm, MPI_STATUS_IGNORE});
    CHECK_DRIVER(cuda_memory_calls().StreamSynchronize(NULL));
    leave();
    sample_check_and_free(&sample);
    raw_queue_close(&queue);
}

static void copy_after(void *gate, const raw_queue_t *queue, relay_t relay)
{
    CHECK_DRIVER(opencl_calls().EnqueueCopyBuffer(
        queue->handle, device_raw_buffer(relay.from->memory), device_raw_buffer(relay.to->memory),
        relay.from->offset, relay.to->offset, relay.message.size, gate ? 1 : 0, gate ? &gate : NULL,
        NULL));
}

/* No event ties either copy to the message. The sender's waits until the receiver's could run. */
static void relay_out_of_order(const raw_queue_t *queue, way_t way)
{
    struct opencl_calls cl = opencl_calls();
    device_t *device = test_device(queue->kind);
    relay_t relay = relay_create(device, way);
    int status;
    void *gate = cl.CreateUserEvent(device_raw_context(device), &status);
    CHECK_DRIVER(status);

    if (world_rank == SENDER)
        copy_after(gate, queue, relay);
    relay_enqueue(relay, way, queue->comm);
    if (world_rank == RECEIVER)
        copy_after(NULL, queue, relay);
    test_poll();
    MPI_Barrier(MPI_COMM_WORLD);
    stream_release((stream_hold_t){queue->kind, gate});
    CHECK_DRIVER(cl.Finish(queue->handle));
    relay_check_and_free(relay);
}

static void out_of_order_queue(device_kind_t kind)
{
    if (kind == DEVICE_CUDA)
        return;
    int status;
    device_t *device = test_device(kind);
    void *handle =
        opencl_calls().CreateCommandQueue(device_raw_context(device), device_raw_device(device),
                                          CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status);
    if (status != 0) {
        test_skip("the device has no out-of-order queues");
        return;
    }
    raw_queue_t queue = raw_queue_open(kind, handle);
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++)
        relay_out_of_order(&queue, way);
    raw_queue_close(&queue);
    CHECK_DRIVER(opencl_calls().ReleaseCommandQueue(handle));
}

static const test_case_t cases[] = {
    ONCE(legacy_stream),
    ONCE(legacy_stream_of_a_second_device),
    EACH_DEVICE(out_of_order_queue),
    ONCE(pool_memory_on_the_legacy_stream),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
