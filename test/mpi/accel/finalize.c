/* MPI_Finalize with unfinished business, and at awkward times. Each case has its own process. */
#include "harness/harness.h"

#include <stdlib.h>

enum {
    MAX_MESSAGES = 2 * DEVICE_KIND_COUNT * DEVICE_KIND_COUNT
};

/* A small and a large message for every pairing. */
static int make_messages(message_t messages[MAX_MESSAGES])
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int kind_count = test_kinds(kinds);
    int count = 0;
    for (int from = 0; from < kind_count; from++) {
        for (int to = 0; to < kind_count; to++) {
            messages[count++] = message_new(kinds[from], kinds[to], 100);
            messages[count++] = message_new(kinds[from], kinds[to], message_large_size());
        }
    }
    return count;
}

static void send_and_forget(message_t message)
{
    test_allow_leaks(true);
    pending_t send = message_isend(message, RECEIVER, TAG, MPI_COMM_WORLD);
    MPI_Request_free(&send.request);
    test_allow_leaks(false);
}

/* The sender is inside MPI_Finalize, and has still to deliver everything. */
static void freed_sends_are_delivered(void)
{
    test_init(MPI_THREAD_SINGLE);
    message_t messages[MAX_MESSAGES];
    int count = make_messages(messages);
    for (int i = 0; i < count && world_rank == SENDER; i++)
        send_and_forget(messages[i]);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count && world_rank == RECEIVER; i++)
        message_receive(messages[i], SENDER, TAG, MPI_COMM_WORLD);
    test_finalize();
}

static void buffered_sends_are_delivered(void)
{
    test_init(MPI_THREAD_SINGLE);
    message_t messages[MAX_MESSAGES];
    int count = make_messages(messages);
    int room_size = count * (int) (message_large_size() + MPI_BSEND_OVERHEAD);
    void *room = malloc(room_size);
    MPI_Buffer_attach(room, room_size);

    for (int i = 0; i < count && world_rank == SENDER; i++) {
        buffer_t *source = message_source(messages[i]);
        MPI_Bsend(BYTES_OF(source), RECEIVER, TAG, MPI_COMM_WORLD);
        buffer_free(source);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < count && world_rank == RECEIVER; i++)
        message_receive(messages[i], SENDER, TAG, MPI_COMM_WORLD);
    test_finalize();
    free(room);
}

static void freed_receives_are_filled(void)
{
    test_init(MPI_THREAD_SINGLE);
    message_t messages[MAX_MESSAGES];
    pending_t receives[MAX_MESSAGES];
    int count = make_messages(messages);
    bool receives_here = world_rank == RECEIVER;
    for (int i = 0; i < count; i++) {
        if (receives_here) {
            test_allow_leaks(true);
            receives[i] = message_irecv(messages[i], SENDER, TAG, MPI_COMM_WORLD);
            test_allow_leaks(false);
            MPI_Request_free(&receives[i].request);
        } else {
            message_send(messages[i], RECEIVER, TAG, MPI_COMM_WORLD);
        }
    }
    test_finalize();
    for (int i = 0; i < count && receives_here; i++)
        buffer_check(receives[i].buffer, messages[i].seed, messages[i].size);
}

/* An erroneous program, but one that has to end. */
static void sends_never_received(void)
{
    test_init(MPI_THREAD_SINGLE);
    message_t messages[MAX_MESSAGES];
    int count = make_messages(messages);
    for (int i = 0; i < count && world_rank == SENDER; i++)
        if (messages[i].from != DEVICE_HOST)
            send_and_forget(messages[i]);
    test_finalize();
}

static void transfer_all(void)
{
    message_t messages[MAX_MESSAGES];
    int count = make_messages(messages);
    for (int i = 0; i < count; i++)
        message_transfer(messages[i]);
    routes_check();
}

/* Registered first, so it runs last: after the drivers have shut down. */
static void from_atexit_after_the_drivers(void)
{
    test_init(MPI_THREAD_SINGLE);
    CHECK_EQ(atexit(test_finalize), 0);
    transfer_all();
}

static void from_atexit_before_the_drivers(void)
{
    test_init(MPI_THREAD_SINGLE);
    transfer_all();
    CHECK_EQ(atexit(test_finalize), 0);
}

static void after_devices_are_closed(void)
{
    test_init(MPI_THREAD_SINGLE);
    transfer_all();
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int i = 0; i < count; i++)
        device_close(test_device(kinds[i]));
    test_finalize();
}

static bool callback_ran;

static int transfer_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void) comm, (void) key, (void) value, (void) state;
    transfer_all();
    callback_ran = true;
    return MPI_SUCCESS;
}

/* The standard's way for a library to use MPI one last time. */
static void transfers_from_a_callback(void)
{
    int key;
    test_init(MPI_THREAD_SINGLE);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, transfer_on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    CHECK(callback_ran);
}

/* A session starts and ends the library without MPI_Init or MPI_Finalize. */
static void session(void)
{
    MPI_Session handle;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &handle);
    MPI_Group_from_session_pset(handle, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &world_rank);

    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int i = 0; i < count; i++) {
        message_t message = message_new(kinds[i], kinds[i], MIB);
        buffer_t *buffer = world_rank == SENDER ? message_source(message) : message_target(message);
        if (world_rank == SENDER)
            MPI_Send(BYTES_OF(buffer), RECEIVER, TAG, comm);
        else
            MPI_Recv(BYTES_OF(buffer), SENDER, TAG, comm, MPI_STATUS_IGNORE);
        buffer_check(buffer, message.seed, message.size);
        buffer_free(buffer);
    }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&handle);
}

static const test_case_t cases[] = {
    ONCE(freed_sends_are_delivered),
    ONCE(buffered_sends_are_delivered),
    ONCE(freed_receives_are_filled),
    ONCE(sends_never_received),
    ONCE(from_atexit_after_the_drivers),
    ONCE(from_atexit_before_the_drivers),
    ONCE(after_devices_are_closed),
    ONCE(transfers_from_a_callback),
    ONCE(session),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
