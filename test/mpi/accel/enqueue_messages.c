/* What enqueued sends and receives deliver. A case's kind is that of the queue. */
#include "enqueue/queue.h"
#include "enqueue/way.h"
#include "harness/cuda_memory.h"
#include "harness/gapped.h"
#include "harness/opencl_memory.h"
#include "harness/sample.h"
#include "harness/type_builders.h"

enum {
    SMALL_SIZE = 777
};

static size_t size_of(bool large)
{
    return large ? message_large_size() : SMALL_SIZE;
}

/* Goes through the ways, so that a case whose subject is another still meets them all. */
static way_t next_way(void)
{
    static int calls;
    return calls++ % ENQUEUED_WAY_COUNT;
}

static void transfer_with(const queue_t *queue, way_t way, message_t message, typed_t *buffer)
{
    MPI_Status status = {0};
    announce_step("%s, %zu bytes from %s to %s, %s", way_name(way), message.size,
                  device_kind_name(message.from), device_kind_name(message.to),
                  buffer->map->recipe);
    end_run(way, end_of(buffer, queue->comm, &status));
    queue_finish(queue);
    end_check_and_free(message, buffer, &status);
}

static void transfer(const queue_t *queue, way_t way, message_t message)
{
    transfer_with(queue, way, message, end_buffer(message));
}

static void every_way_and_memory(device_kind_t kind)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    queue_t queue = queue_open(kind);
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++)
        for (int i = 0; i < 2 * count; i++)
            transfer(&queue, way,
                     message_new(kinds[i / 2], kinds[(i / 2 + way) % count], size_of(i % 2)));
    queue_close(&queue);
}

static void sizes_at_the_limits(device_kind_t kind)
{
    size_t eager = message_eager_size(SENDER);
    size_t chunk = tool_size_setting("MPIR_CVAR_ACCEL_CHUNK_SIZE");
    chunk = chunk ? chunk : MIB;
    const size_t sizes[] = {1,     eager,     eager + 1, chunk - 1,
                            chunk, chunk + 1, 2 * chunk, 5 * chunk + 3};
    queue_t queue = queue_open(kind);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        transfer(&queue, next_way(), message_new(kind, kind, sizes[i]));
    queue_close(&queue);
}

static void zero_counts(device_kind_t kind)
{
    queue_t queue = queue_open(kind);
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++) {
        message_t message = message_new(kind, kind, 0);
        transfer(&queue, way, message);

        MPI_Status status = {0};
        end_run(way, (end_t){world_rank == SENDER, NULL, 0, MPI_INT, 1 - world_rank, TAG,
                             queue.comm, &status});
        queue_finish(&queue);
        if (world_rank == RECEIVER)
            message_check_status(message, &status, SENDER, TAG);
    }
    queue_close(&queue);
}

static void against_ordinary_calls(device_kind_t kind)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    queue_t queue = queue_open(kind);
    for (int ordinary_rank = 0; ordinary_rank < 2; ordinary_rank++) {
        for (int i = 0; i < 2 * count; i++) {
            device_kind_t ends[2] = {kind, kind};
            ends[ordinary_rank] = kinds[i / 2];
            way_t way = next_way();
            if (world_rank == ordinary_rank)
                way = way % 2 ? WAY_ORDINARY : WAY_ORDINARY_NONBLOCKING;
            transfer(&queue, way, message_new(ends[SENDER], ends[RECEIVER], size_of(i % 2)));
        }
    }
    queue_close(&queue);
}

/* The other rank's communicator has no stream at all. */
static void against_a_rank_without_a_stream(device_kind_t kind)
{
    queue_t queue = queue_open(kind), mixed = queue;
    for (int enqueuing_rank = 0; enqueuing_rank < 2; enqueuing_rank++) {
        bool enqueues = world_rank == enqueuing_rank;
        MPIX_Stream_comm_create(MPI_COMM_WORLD, enqueues ? queue.stream : MPIX_STREAM_NULL,
                                &mixed.comm);
        transfer(&mixed, enqueues ? WAY_BLOCKING : WAY_ORDINARY,
                 message_new(kind, kind, message_large_size()));
        MPI_Comm_free(&mixed.comm);
    }
    queue_close(&queue);
}

static void transfer_gapped(const queue_t *queue, message_t message, gapped_t which)
{
    MPI_Datatype type = gapped_type(which);
    transfer_with(queue, next_way(), message,
                  (world_rank == SENDER ? typed_source : typed_target)(message, type));
    MPI_Type_free(&type);
}

static void derived_types(device_kind_t kind)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    queue_t queue = queue_open(kind);
    for (int i = 0; i < 2 * GAPPED_COUNT; i++) {
        gapped_t which = (i / 2 + world_rank) % GAPPED_COUNT;
        transfer_gapped(&queue, gapped_message(kind, kind, size_of(i % 2)), which);
        transfer_gapped(&queue,
                        gapped_message(kinds[i % count], kinds[(i + 1) % count], size_of(i % 3)),
                        which);
    }
    queue_close(&queue);
}

/* Its list is too long to travel with the data, so the first use may wait for the parked queue. */
static void long_block_list(device_kind_t kind)
{
    enum {
        BLOCKS = 40000
    };
    queue_t queue = queue_open(kind);
    MPI_Datatype type = scattered_doubles(BLOCKS);
    message_t message = message_new(kind, kind, BLOCKS * sizeof(double));
    typed_t *buffer = (world_rank == SENDER ? typed_source : typed_target)(message, type);
    int word = 0;
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, queue.comm);
    transfer_with(&queue, next_way(), message, buffer);
    MPI_Type_free(&type);
    queue_close(&queue);
}

static void receive_short(const queue_t *queue, size_t size, MPI_Datatype type)
{
    message_t message = message_new(queue->kind, queue->kind, size);
    message_t roomy = message_new(queue->kind, queue->kind, 2 * message_large_size());
    transfer_with(queue, next_way(), message,
                  world_rank == SENDER ? end_buffer(message) : typed_target(roomy, type));
}

/* A message may end anywhere in a buffer of bytes: within a word, a block or a chunk. */
static void shorter_than_the_buffer(device_kind_t kind)
{
    const size_t sizes[] = {
        0, 1, 6, SMALL_SIZE, message_eager_size(SENDER) + 3, message_large_size() | 1};
    MPI_Datatype types[] = {
        build_dup(MPI_BYTE),
        build_vector(20, 16, 32, MPI_BYTE, false),
        build_vector(3, 1000, 1100, MPI_BYTE, false),
        build_list(LIST_INDEXED, 4, (MPI_Count[]){30, 1, 47, 5}, (MPI_Count[]){120, 0, 3, 160},
                   (MPI_Datatype[]){MPI_BYTE}, false),
    };
    queue_t queue = queue_open(kind);
    for (int type = 0; type < COUNT_OF(types); type++) {
        MPI_Type_commit(&types[type]);
        for (int i = 0; i < COUNT_OF(sizes); i++)
            receive_short(&queue, sizes[i], types[type]);
        MPI_Type_free(&types[type]);
    }
    queue_close(&queue);
}

static void wildcards(device_kind_t kind)
{
    queue_t queue = queue_open(kind);
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++) {
        announce_step("%s", way_name(way));
        message_t message = message_new(kind, kind, size_of(way % 2));
        typed_t *buffer = end_buffer(message);
        MPI_Status status = {.MPI_SOURCE = -5, .MPI_TAG = -5};
        end_t end = end_of(buffer, queue.comm, &status);
        if (!end.sends) {
            end.peer = MPI_ANY_SOURCE;
            end.tag = MPI_ANY_TAG;
        }
        end_run(way, end);
        queue_finish(&queue);
        end_check_and_free(message, buffer, &status);
    }
    queue_close(&queue);
}

static void null_process(device_kind_t kind)
{
    queue_t queue = queue_open(kind);
    for (way_t way = 0; way < ENQUEUED_WAY_COUNT; way++) {
        announce_step("%s", way_name(way));
        typed_t *buffer = end_buffer(message_new(kind, kind, size_of(way % 2)));
        MPI_Status status = {.MPI_SOURCE = -5, .MPI_TAG = -5};
        MPI_Status_set_elements(&status, MPI_BYTE, 5);
        end_t end = end_of(buffer, queue.comm, &status);
        end.peer = MPI_PROC_NULL;
        end_run(way, end);
        queue_finish(&queue);
        if (!end.sends)
            message_check_status((message_t){.size = 0}, &status, MPI_PROC_NULL, MPI_ANY_TAG);
        typed_check(buffer);
        typed_free(buffer);
    }
    queue_close(&queue);
}

/* One tag, no host synchronisation, and sizes that take different routes. */
static void messages_keep_their_order(device_kind_t kind)
{
    enum {
        COUNT = 2 * ENQUEUED_WAY_COUNT
    };
    queue_t queue = queue_open(kind);
    message_t messages[COUNT];
    typed_t *buffers[COUNT];
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    for (int i = 0; i < COUNT; i++) {
        device_kind_t memory = i % 3 == 1 ? DEVICE_HOST : kind;
        messages[i] = message_new(memory, memory, size_of(i % 2 == 0));
        buffers[i] = end_buffer(messages[i]);
    }
    for (int i = 0; i < COUNT; i++)
        end_post(WAY_PERSISTENT - (i + world_rank) % ENQUEUED_WAY_COUNT,
                 end_of(buffers[i], queue.comm, &statuses[i]), &requests[i]);
    for (int i = COUNT - 1; i >= 0; i--)
        end_wait_enqueue(end_of(buffers[i], queue.comm, &statuses[i]), &requests[i]);
    queue_finish(&queue);
    for (int i = 0; i < COUNT; i++)
        end_check_and_free(messages[i], buffers[i], &statuses[i]);
    queue_close(&queue);
}

typedef enum {
    BY_SENDRECV,
    BY_SENDRECV_C,
    RECEIVE_FIRST,
    SEND_FIRST,
    EXCHANGE_COUNT
} exchange_t;

/* Both ranks send the same bytes, but a buffer that was not written still shows. */
static void exchange(const queue_t *queue, int peer, message_t message, exchange_t how)
{
    announce_step("exchange %d of %zu bytes with rank %d", how, message.size, peer);
    typed_t *source = gapped_source(message), *target = gapped_target(message);
    MPI_Comm comm = queue->comm;
    MPI_Request request;
    MPI_Status status;
    if (how == BY_SENDRECV) {
        MPIX_Sendrecv_enqueue(ELEMENTS_OF(source), peer, TAG, ELEMENTS_OF(target), peer, TAG, comm,
                              &status);
    } else if (how == BY_SENDRECV_C) {
        MPIX_Sendrecv_enqueue_c(ELEMENTS_OF(source), peer, TAG, ELEMENTS_OF(target), peer, TAG,
                                comm, &status);
    } else if (how == RECEIVE_FIRST) {
        MPIX_Irecv_enqueue(ELEMENTS_OF(target), peer, TAG, comm, &request);
        MPIX_Send_enqueue(ELEMENTS_OF(source), peer, TAG, comm);
        MPIX_Wait_enqueue(&request, &status);
    } else {
        MPIX_Isend_enqueue(ELEMENTS_OF(source), peer, TAG, comm, &request);
        MPIX_Recv_enqueue(ELEMENTS_OF(target), peer, TAG, comm, &status);
        MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    }
    queue_finish(queue);
    message_check_status(message, &status, peer, TAG);
    typed_check(source);
    typed_check_pattern(target, message.seed, message.size);
    typed_free(source);
    typed_free(target);
}

static void exchange_in_each_way(device_kind_t kind, MPI_Comm parent, int peer)
{
    queue_t queue = queue_open_on(kind, parent);
    for (int i = 0; i < 2 * EXCHANGE_COUNT; i++)
        exchange(&queue, peer,
                 gapped_message(i % 3 == 1 ? DEVICE_HOST : kind, i % 3 == 2 ? DEVICE_HOST : kind,
                                size_of(i % 2)),
                 i / 2);
    queue_close(&queue);
}

static void both_directions(device_kind_t kind)
{
    exchange_in_each_way(kind, MPI_COMM_WORLD, 1 - world_rank);
}

static void to_self(device_kind_t kind)
{
    exchange_in_each_way(kind, MPI_COMM_WORLD, world_rank);
    exchange_in_each_way(kind, MPI_COMM_SELF, 0);
}

/* Whatever MPI has wrongly let go of is overwritten. */
static void reuse_handles(void)
{
    MPI_Comm comm;
    MPI_Datatype types[4];
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    for (int i = 0; i < COUNT_OF(types); i++)
        types[i] = type_committed(build_vector(3, 1, 5, MPI_SHORT, false));
    for (int i = 0; i < COUNT_OF(types); i++)
        MPI_Type_free(&types[i]);
    MPI_Comm_free(&comm);
}

static void handles_freed_at_once(device_kind_t kind)
{
    queue_t queue = queue_open(kind);
    for (int i = 0; i < 2 * ENQUEUED_WAY_COUNT; i++) {
        gapped_t which = i % GAPPED_COUNT;
        announce_step("%s, gapped type %d", way_name(i / 2), which);
        message_t message = gapped_message(kind, kind, size_of(i % 2));
        MPI_Datatype type = gapped_type(which);
        typed_t *buffer = (world_rank == SENDER ? typed_source : typed_target)(message, type);
        MPI_Status status;
        MPI_Comm comm;
        MPI_Comm_dup(queue.comm, &comm);

        stream_hold_t hold = queue_hold_if(&queue, true);
        end_run(i / 2, end_of(buffer, comm, &status));
        if (kind == DEVICE_OPENCL_ATTRIBUTES)
            MPI_Type_set_attr(buffer->mpi.type, MPIX_ACCEL_CL_OFFSET, (void *) 1);
        device_mpi_buffer_release(&buffer->mpi);
        MPI_Type_free(&type);
        MPI_Comm_free(&comm);
        reuse_handles();
        queue_release(hold);

        queue_finish(&queue);
        end_check_and_free(message, buffer, &status);
    }
    queue_close(&queue);
}

static void transfer_samples(const queue_t *queue, memory_t memory)
{
    static int calls;
    for (int large = 0; large < 2; large++) {
        sample_shape_t shape = (calls + calls / SAMPLE_SHAPE_COUNT) % SAMPLE_SHAPE_COUNT;
        calls++;
        announce_step("%s%s, %s", memory.name, memory.other_half ? " and another" : "",
                      sample_shape_name(shape));
        size_t size = 2 * (large ? sample_large_size() : SAMPLE_UNIT);
        uint64_t seed = message_new(queue->kind, queue->kind, size).seed;
        sample_t sample = sample_create(&memory, shape, size);
        (world_rank == SENDER ? sample_fill : sample_expect)(&sample, seed);
        end_run(next_way(), (end_t){world_rank == SENDER, SAMPLE_ARGUMENTS(sample), 1 - world_rank,
                                    TAG, queue->comm, MPI_STATUS_IGNORE});
        queue_finish(queue);
        sample_check_and_free(&sample);
    }
}

static void other_cuda_memory(void)
{
    if (!test_needs(DEVICE_CUDA))
        return;
    device_t *device = test_device(DEVICE_CUDA);
    queue_t queue = queue_open(DEVICE_CUDA);
    for (cuda_kind_t kind = CUDA_MANAGED; kind <= CUDA_REGISTERED; kind++)
        if (test_needs_cuda_memory(device, kind))
            transfer_samples(&queue, cuda_memory(device, kind));
    if (test_needs_two_gpus()) {
        device_t *second = device_open(DEVICE_CUDA, 1);
        transfer_samples(&queue, cuda_memory(second, CUDA_ORDINARY));
        device_close(second);
    }
    queue_close(&queue);
}

static void other_opencl_memory(void)
{
    const device_kind_t kind = DEVICE_OPENCL_ATTACH;
    if (!test_needs(kind))
        return;
    device_t *device = test_device(kind);
    queue_t queue = queue_open(kind);
    transfer_samples(&queue, opencl_memory(device, "no host access", CL_MEM_HOST_NO_ACCESS));
    transfer_samples(&queue, opencl_memory(device, "read-only", CL_MEM_READ_ONLY));
    transfer_samples(&queue, opencl_memory(device, "write-only", CL_MEM_WRITE_ONLY));
    transfer_samples(&queue, opencl_sub_buffer_memory(opencl_memory(device, "sub-buffers", 0)));
    queue_close(&queue);
}

static void scattered_over_two_kinds(device_kind_t kind)
{
    if (kind == DEVICE_OPENCL_ATTRIBUTES)
        return;
    memory_t memory = kind == DEVICE_CUDA ? cuda_memory(test_device(kind), CUDA_ORDINARY)
                                          : opencl_memory(test_device(kind), "a cl_mem", 0);
    memory.other_half = &host_memory;
    queue_t queue = queue_open(kind);
    transfer_samples(&queue, memory);
    queue_close(&queue);
}

static const test_case_t cases[] = {
    EACH_DEVICE(every_way_and_memory),
    EACH_DEVICE(sizes_at_the_limits),
    EACH_DEVICE(zero_counts),
    EACH_DEVICE(against_ordinary_calls),
    EACH_DEVICE(against_a_rank_without_a_stream),
    EACH_DEVICE(derived_types),
    EACH_DEVICE(long_block_list),
    EACH_DEVICE(shorter_than_the_buffer),
    EACH_DEVICE(wildcards),
    EACH_DEVICE(null_process),
    EACH_DEVICE(messages_keep_their_order),
    EACH_DEVICE(both_directions),
    EACH_DEVICE(to_self),
    EACH_DEVICE(handles_freed_at_once),
    EACH_DEVICE(scattered_over_two_kinds),
    ONCE(other_opencl_memory),
    ONCE(other_cuda_memory),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
