/* Which receive gets which message, when sizes and kinds differ. For three ranks or more. */
#include "harness/harness.h"

enum {
    TRAIN_LENGTH = 24,
    MAX_RANKS = 8
};

typedef enum {
    RECEIVES_FIRST,
    SENDS_FIRST
} arrival_t;

/* Messages that take different routes, so that each could overtake the one before it. */
static void make_train(message_t train[TRAIN_LENGTH], device_kind_t from, device_kind_t to)
{
    size_t large = message_large_size();
    const size_t sizes[] = {large, 1, large - 1, 0, message_eager_size(SENDER), large - 2, 300};
    for (int i = 0; i < TRAIN_LENGTH; i++)
        train[i] = message_new(i % 3 == 1 ? DEVICE_HOST : from, i % 4 == 3 ? DEVICE_HOST : to,
                               sizes[i % COUNT_OF(sizes)]);
}

static void barrier_if(bool condition)
{
    if (condition)
        MPI_Barrier(MPI_COMM_WORLD);
}

static void wait_last_first(pending_t *pending, int count)
{
    for (int i = count - 1; i >= 0; i--)
        message_wait(&pending[i]);
}

/* Filled beforehand, so that the sends follow each other closely. */
static void send_train(const message_t *train, arrival_t arrival, int tag_step)
{
    pending_t sends[TRAIN_LENGTH];
    for (int i = 0; i < TRAIN_LENGTH; i++)
        sends[i] = (pending_t){.message = train[i], .buffer = message_source(train[i])};
    barrier_if(arrival == RECEIVES_FIRST);
    for (int i = 0; i < TRAIN_LENGTH; i++)
        MPI_Isend(BYTES_OF(sends[i].buffer), RECEIVER, TAG + i * tag_step, MPI_COMM_WORLD,
                  &sends[i].request);
    barrier_if(arrival == SENDS_FIRST);
    wait_last_first(sends, TRAIN_LENGTH);
}

static void order_under_one_tag(device_kind_t from, device_kind_t to)
{
    for (arrival_t arrival = RECEIVES_FIRST; arrival <= SENDS_FIRST; arrival++) {
        message_t train[TRAIN_LENGTH];
        make_train(train, from, to);
        if (world_rank == SENDER) {
            send_train(train, arrival, 0);
        } else if (world_rank == RECEIVER) {
            pending_t receives[TRAIN_LENGTH];
            barrier_if(arrival == SENDS_FIRST);
            for (int i = 0; i < TRAIN_LENGTH; i++)
                receives[i] = message_irecv(train[i], i % 2 ? SENDER : MPI_ANY_SOURCE,
                                            i % 5 ? TAG : MPI_ANY_TAG, MPI_COMM_WORLD);
            barrier_if(arrival == RECEIVES_FIRST);
            wait_last_first(receives, TRAIN_LENGTH);
        } else {
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
}

static void order_under_any_tag(device_kind_t from, device_kind_t to)
{
    message_t train[TRAIN_LENGTH];
    make_train(train, from, to);
    if (world_rank == SENDER) {
        send_train(train, RECEIVES_FIRST, 1);
        return;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < TRAIN_LENGTH && world_rank == RECEIVER; i++) {
        pending_t receive = message_irecv(train[i], MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD);
        MPI_Status status = message_wait(&receive);
        message_check_status(train[i], &status, SENDER, TAG + i);
    }
}

static void tags_received_last_first(device_kind_t from, device_kind_t to)
{
    message_t train[TRAIN_LENGTH];
    make_train(train, from, to);
    if (world_rank == SENDER) {
        send_train(train, SENDS_FIRST, 1);
        return;
    }
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = TRAIN_LENGTH - 1; i >= 0 && world_rank == RECEIVER; i--)
        message_receive(train[i], SENDER, TAG + i, MPI_COMM_WORLD);
}

/* The marker of a pipelined message borrows a bit from next to the tag. */
static void extreme_tags(message_t message)
{
    int *upper_bound;
    int found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *) &upper_bound, &found);
    CHECK(found);

    const int tags[] = {0, *upper_bound};
    for (int i = 0; i < COUNT_OF(tags); i++) {
        if (world_rank == SENDER) {
            message_send(message, RECEIVER, tags[i], MPI_COMM_WORLD);
        } else if (world_rank == RECEIVER) {
            MPI_Status status;
            MPI_Probe(SENDER, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
            message_check_status(message, &status, SENDER, tags[i]);
            message_receive(message, SENDER, tags[i], MPI_COMM_WORLD);
        }
    }
}

static void many_senders(device_kind_t from, device_kind_t to)
{
    enum {
        EACH = 6
    };
    CHECK(world_size <= MAX_RANKS);
    size_t large = message_large_size();
    message_t messages[MAX_RANKS][EACH];
    for (int rank = 0; rank < world_size; rank++) {
        for (int i = 0; i < EACH; i++) {
            messages[rank][i] = message_new(from, to, i % 3 == 1 ? 50 : large - rank * EACH - i);
            messages[rank][i].sender = rank;
        }
    }

    pending_t sends[EACH];
    for (int i = 0; i < EACH; i++)
        sends[i] = message_isend(messages[world_rank][i], RECEIVER, TAG, MPI_COMM_WORLD);

    if (world_rank == RECEIVER) {
        buffer_t *targets[MAX_RANKS * EACH];
        MPI_Request requests[MAX_RANKS * EACH];
        MPI_Status statuses[MAX_RANKS * EACH];
        int count = world_size * EACH;
        for (int i = 0; i < count; i++) {
            targets[i] = buffer_create(test_device(to), large);
            MPI_Irecv(BYTES_OF(targets[i]), MPI_ANY_SOURCE, TAG, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Waitall(count, requests, statuses);

        int received[MAX_RANKS] = {0};
        for (int i = 0; i < count; i++) {
            int source = statuses[i].MPI_SOURCE;
            CHECK(source >= 0 && source < world_size && received[source] < EACH);
            message_received(messages[source][received[source]++], targets[i], &statuses[i]);
        }
    }
    wait_last_first(sends, EACH);
}

/* The same tag on each, and source ranks that are not those of MPI_COMM_WORLD. */
static void communicators_stay_apart(device_kind_t from, device_kind_t to)
{
    enum {
        DUPLICATE,
        REVERSED,
        INTER,
        COMM_COUNT
    };
    MPI_Comm comms[COMM_COUNT];
    MPI_Comm side;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[DUPLICATE]);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comms[REVERSED]);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == SENDER, world_rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, world_rank == SENDER ? RECEIVER : SENDER, TAG,
                         &comms[INTER]);
    const int senders[COMM_COUNT] = {SENDER, world_size - 1 - SENDER, 0};
    const int receivers[COMM_COUNT] = {RECEIVER, world_size - 1 - RECEIVER, 0};

    message_t messages[COMM_COUNT];
    pending_t sends[COMM_COUNT];
    for (int i = 0; i < COMM_COUNT; i++) {
        messages[i] = message_new(from, to, message_large_size() - i);
        if (world_rank == SENDER)
            sends[i] = message_isend(messages[i], receivers[i], TAG, comms[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);

    for (int i = COMM_COUNT - 1; i >= 0; i--) {
        if (world_rank == SENDER)
            message_wait(&sends[i]);
        else if (world_rank == RECEIVER)
            message_receive(messages[i], senders[i], TAG, comms[i]);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Comm_free(&side);
}

static const test_case_t cases[] = {
    EACH_PAIRING(order_under_one_tag),
    EACH_PAIRING(order_under_any_tag),
    EACH_PAIRING(tags_received_last_first),
    EACH_MESSAGE(extreme_tags),
    EACH_PAIRING(many_senders),
    EACH_PAIRING(communicators_stay_apart),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
