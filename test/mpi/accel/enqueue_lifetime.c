/* Freeing a stream, and finalizing, with work pending. Each case has its own process. */
#include "enqueue/progress_thread.h"
#include "enqueue/queue.h"
#include "enqueue/way.h"
#include "harness/signals.h"

#include <unistd.h>

enum {
    /* Long enough that a call which did not wait would have returned. No check relies on it. */
    LATENESS_MICROSECONDS = 20000
};

static void start(void)
{
    test_init(MPI_THREAD_SINGLE);
    signals_start();
}

static void be_late(void)
{
    signals_await("the other rank's last call");
    usleep(LATENESS_MICROSECONDS);
}

static void free_under_a_transfer(device_kind_t kind, int freeing_rank, way_t way)
{
    announce_step("%s, rank %d frees", device_kind_name(kind), freeing_rank);
    queue_t queue = queue_open(kind);
    message_t message = message_new(kind, kind, message_large_size());
    typed_t *buffer = end_buffer(message);
    MPI_Status status = {0};
    if (world_rank == freeing_rank) {
        end_run(way, end_of(buffer, queue.comm, &status));
        signals_wake(1 - world_rank);
        MPIX_Stream_free(&queue.stream);
    } else {
        be_late();
        end_run(WAY_ORDINARY, end_of(buffer, queue.comm, &status));
    }
    /* A sender that was let go early would now send this. */
    if (world_rank == SENDER)
        typed_fill(buffer, ~message.seed);
    end_check_and_free(message, buffer, &status);
    queue_close(&queue);
}

static void free_with_a_request_held(device_kind_t kind, way_t way)
{
    announce_step("%s, %s", device_kind_name(kind), way_name(way));
    queue_t queue = queue_open(kind);
    MPIX_Stream stream = queue.stream;
    MPI_Request request;
    int word = 0;
    end_t end = {false, &word, 1, MPI_INT, world_rank, TAG, queue.comm, MPI_STATUS_IGNORE};
    end_post(way, end, &request);
    CHECK_ERROR(MPIX_Stream_free(&queue.stream), MPI_ERR_REQUEST, "");
    CHECK_EQ(queue.stream, stream);

    int sent = TAG;
    MPIX_Send_enqueue(&sent, 1, MPI_INT, world_rank, TAG, queue.comm);
    MPIX_Wait_enqueue(&request, MPI_STATUS_IGNORE);
    /* An inactive request is no obstacle, and can be freed later. */
    MPIX_Stream_free(&queue.stream);
    CHECK_EQ(word, TAG);
    if (way == WAY_PERSISTENT)
        MPI_Request_free(&request);
    queue_close(&queue);
}

static void stream_free(void)
{
    start();
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int i = 1; i < count; i++) {
        free_under_a_transfer(kinds[i], SENDER, i % 2 ? WAY_BLOCKING : WAY_PERSISTENT);
        free_under_a_transfer(kinds[i], RECEIVER, i % 2 ? WAY_NONBLOCKING : WAY_BLOCKING);
        free_with_a_request_held(kinds[i], WAY_NONBLOCKING);
        free_with_a_request_held(kinds[i], WAY_PERSISTENT);
    }
    test_finalize();
}

/* The streams and their communicators are never freed, and the queues are parked. */
static void finalize_under_transfers(int early_rank)
{
    start();
    test_allow_leaks(true);
    device_kind_t kinds[DEVICE_KIND_COUNT];
    queue_t queues[DEVICE_KIND_COUNT];
    message_t messages[DEVICE_KIND_COUNT];
    buffer_t *buffers[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int i = 1; i < count; i++) {
        queues[i] = queue_open(kinds[i]);
        messages[i] = message_new(kinds[i], kinds[i], message_large_size());
        buffers[i] = (world_rank == SENDER ? message_source : message_target)(messages[i]);
    }

    if (world_rank != early_rank)
        be_late();
    for (int i = 1; i < count; i++)
        end_run(i % 2 ? WAY_BLOCKING : WAY_NONBLOCKING,
                (end_t){world_rank == SENDER, BYTES_OF(buffers[i]), 1 - world_rank, TAG,
                        queues[i].comm, MPI_STATUS_IGNORE});
    if (world_rank == early_rank)
        signals_wake(1 - world_rank);
    test_finalize();

    for (int i = 1; i < count; i++) {
        buffer_check(buffers[i], messages[i].seed, messages[i].size);
        queue_finish(&queues[i]);
    }
    progress_thread_await_count(0);
}

static void finalize_while_sending(void)
{
    finalize_under_transfers(SENDER);
}

static void finalize_while_receiving(void)
{
    finalize_under_transfers(RECEIVER);
}

/* An erroneous program, but one that has to end and to leave its queues usable. */
static void finalize_with_requests_never_waited_for(void)
{
    start();
    test_ignore_all_leaks();
    device_kind_t kinds[DEVICE_KIND_COUNT];
    queue_t queues[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    MPIX_Start_progress_thread(MPIX_STREAM_NULL);
    for (int i = 1; i < count; i++) {
        MPI_Request request;
        queues[i] = queue_open(kinds[i]);
        buffer_t *buffer = buffer_create(test_device(kinds[i]), message_large_size());
        MPIX_Irecv_enqueue(BYTES_OF(buffer), 1 - world_rank, TAG, queues[i].comm, &request);
    }
    test_finalize();
    for (int i = 1; i < count; i++)
        queue_finish(&queues[i]);
    progress_thread_await_count(0);
}

static int use_and_free(MPI_Comm self, int key, void *value, void *state)
{
    (void) self, (void) key, (void) state;
    queue_t *queue = value;
    int sum = 1;
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, queue->comm);
    queue_finish(queue);
    CHECK_EQ(sum, world_size);
    MPI_Comm_free(&queue->comm);
    return MPIX_Stream_free(&queue->stream);
}

/* The standard's way for a library to use MPI one last time. */
static void freed_by_a_callback_of_finalize(void)
{
    start();
    device_kind_t kinds[DEVICE_KIND_COUNT];
    queue_t queues[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int i = 1; i < count; i++) {
        int key;
        test_allow_leaks(true);
        queues[i] = queue_open(kinds[i]);
        test_allow_leaks(false);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_and_free, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &queues[i]);
        MPI_Comm_free_keyval(&key);
    }
    test_finalize();
    for (int i = 1; i < count; i++)
        CHECK_EQ(queues[i].stream, MPIX_STREAM_NULL);
    progress_thread_await_count(0);
}

static const test_case_t cases[] = {
    ONCE(stream_free),
    ONCE(freed_by_a_callback_of_finalize),
    ONCE(finalize_while_sending),
    ONCE(finalize_while_receiving),
    ONCE(finalize_with_requests_never_waited_for),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
