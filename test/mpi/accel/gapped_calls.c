/* Every form of point-to-point call, with datatypes that have gaps and differ between the ends. */
#include "apps/common/fatal.h"
#include "harness/gapped.h"
#include "harness/harness.h"

#include <stdlib.h>

enum {
    STARTS = 3
};

typedef int blocking_send_t(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int request_send_t(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static const struct {
    blocking_send_t *blocking;
    request_send_t *nonblocking;
    request_send_t *persistent;
} modes[] = {
    {MPI_Send, MPI_Isend, MPI_Send_init},
    {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
    {MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
    {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
};

static void attach_room(message_t message)
{
    int size = STARTS * ((int) message.size + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(calloc_or_die(size, 1), size);
}

static void detach_room(void)
{
    void *room;
    int size;
    MPI_Buffer_detach((void *) &room, &size);
    free(room);
}

/* A new type is likely to be given the handle and the memory of the freed one. */
static void free_type_early(typed_t *typed)
{
    device_mpi_buffer_release(&typed->mpi);
    MPI_Datatype successor = scattered_doubles(50);
    MPI_Type_free(&successor);
}

static void receive_posted_first(message_t message)
{
    MPI_Request request;
    MPI_Status status;
    typed_t *target = gapped_target(message);
    MPI_Irecv(ELEMENTS_OF(target), SENDER, TAG, MPI_COMM_WORLD, &request);
    free_type_early(target);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
    typed_received(message, target, &status);
}

static void send_in_mode(message_t message, int mode, bool blocking)
{
    typed_t *source = gapped_source(message);
    attach_room(message);
    MPI_Barrier(MPI_COMM_WORLD);
    if (blocking) {
        modes[mode].blocking(ELEMENTS_OF(source), RECEIVER, TAG, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        modes[mode].nonblocking(ELEMENTS_OF(source), RECEIVER, TAG, MPI_COMM_WORLD, &request);
        free_type_early(source);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    typed_sent(message, source);
    detach_room();
}

static message_t for_mode(message_t message, int mode)
{
    message = gapped_message(message.from, message.to, message.size);
    message.packed = modes[mode].blocking == MPI_Bsend;
    check_set_step("%zu bytes, mode %d", message.size, mode);
    return message;
}

static void send_modes(message_t size_and_kinds)
{
    for (int mode = 0; mode < COUNT_OF(modes); mode++) {
        for (int blocking = 0; blocking < 2; blocking++) {
            message_t message = for_mode(size_and_kinds, mode);
            if (world_rank == SENDER)
                send_in_mode(message, mode, blocking);
            else
                receive_posted_first(message);
        }
    }
}

static void restart(message_t message, int mode)
{
    MPI_Request request;
    MPI_Status status;
    typed_t *typed = gapped_end(message);
    attach_room(message);
    if (world_rank == SENDER)
        modes[mode].persistent(ELEMENTS_OF(typed), RECEIVER, TAG, MPI_COMM_WORLD, &request);
    else
        MPI_Recv_init(ELEMENTS_OF(typed), SENDER, TAG, MPI_COMM_WORLD, &request);
    free_type_early(typed);

    for (int start = 0; start < STARTS; start++) {
        uint64_t seed = pattern_word(message.seed, start);
        if (world_rank == SENDER) {
            typed_fill(typed, seed);
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Start(&request);
            message_expect_send(message);
        } else {
            MPI_Start(&request);
            MPI_Barrier(MPI_COMM_WORLD);
            message_expect_receive(message);
        }
        MPI_Wait(&request, &status);
        typed_check_pattern(typed, seed, message.size);
    }
    MPI_Request_free(&request);
    detach_room();
    typed_free(typed);
}

static void persistent(message_t size_and_kinds)
{
    for (int mode = 0; mode < COUNT_OF(modes); mode++)
        restart(for_mode(size_and_kinds, mode), mode);
}

static void send_plainly(message_t message)
{
    typed_t *source = gapped_source(message);
    MPI_Send_c(ELEMENTS_OF(source), RECEIVER, TAG, MPI_COMM_WORLD);
    typed_sent(message, source);
}

static void matched_probes(message_t message)
{
    for (int blocking = 0; blocking < 2; blocking++) {
        message = gapped_message(message.from, message.to, message.size);
        if (world_rank == SENDER) {
            send_plainly(message);
            continue;
        }
        MPI_Message matched;
        MPI_Request request;
        MPI_Status status;
        int count;
        typed_t *target = gapped_target(message);
        MPI_Mprobe(SENDER, TAG, MPI_COMM_WORLD, &matched, &status);
        MPI_Get_count(&status, target->mpi.type, &count);
        CHECK_EQ(count, message.size / GAPPED_SIZE);
        if (blocking) {
            MPI_Mrecv(ELEMENTS_OF(target), &matched, &status);
        } else {
            MPI_Imrecv(ELEMENTS_OF(target), &matched, &request);
            free_type_early(target);
            MPI_Wait(&request, &status);
        }
        typed_received(message, target, &status);
    }
}

/* What `rank` sends when both ranks do. */
static message_t sent_by(int rank, message_t message)
{
    message.seed = pattern_word(message.seed, rank);
    return message_between(message, rank, 1 - rank);
}

static void exchange_on(MPI_Comm comm, int peer, message_t out, message_t in)
{
    for (int blocking = 0; blocking < 2; blocking++) {
        MPI_Request request;
        MPI_Status status;
        typed_t *source = gapped_source(out), *target = gapped_target(in);
        if (blocking) {
            MPI_Sendrecv(ELEMENTS_OF(source), peer, TAG, ELEMENTS_OF(target), peer, TAG, comm,
                         &status);
        } else {
            MPI_Isendrecv(ELEMENTS_OF(source), peer, TAG, ELEMENTS_OF(target), peer, TAG, comm,
                          &request);
            free_type_early(source);
            free_type_early(target);
            MPI_Wait(&request, &status);
        }
        typed_sent(out, source);
        typed_received(in, target, &status);
    }
}

static void sendrecv(message_t message)
{
    int peer = 1 - world_rank;
    exchange_on(MPI_COMM_WORLD, peer, sent_by(world_rank, message), sent_by(peer, message));
}

/* Each rank sends from, and receives into, its own kind of memory. */
static void sendrecv_replace(message_t message)
{
    int peer = 1 - world_rank;
    message_t out = sent_by(world_rank, message), in = sent_by(peer, message);
    out.from = in.to = world_rank == SENDER ? message.from : message.to;
    out.packed = in.packed = true;

    for (int blocking = 0; blocking < 2; blocking++) {
        MPI_Request request;
        MPI_Status status;
        typed_t *typed = gapped_source(out);
        if (blocking) {
            MPI_Sendrecv_replace(ELEMENTS_OF(typed), peer, TAG, peer, TAG, MPI_COMM_WORLD, &status);
        } else {
            MPI_Isendrecv_replace(ELEMENTS_OF(typed), peer, TAG, peer, TAG, MPI_COMM_WORLD,
                                  &request);
            free_type_early(typed);
            MPI_Wait(&request, &status);
        }
        message_expect_send(out);
        typed_received(in, typed, &status);
    }
}

static void queue_on_comm_self(message_t message, bool send_first)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    typed_t *source = gapped_source(message), *target = gapped_target(message);
    for (int step = 0; step < 2; step++) {
        if ((step == 0) == send_first) {
            MPI_Isend(ELEMENTS_OF(source), 0, TAG, MPI_COMM_SELF, &requests[0]);
            free_type_early(source);
        } else {
            MPI_Irecv(ELEMENTS_OF(target), 0, TAG, MPI_COMM_SELF, &requests[1]);
            free_type_early(target);
        }
    }
    MPI_Waitall(2, requests, statuses);
    typed_sent(message, source);
    typed_received(message, target, &statuses[1]);
}

static void on_comm_self(message_t message)
{
    message = sent_by(world_rank, message);
    message.local = true;
    queue_on_comm_self(message, true);
    queue_on_comm_self(message, false);
    exchange_on(MPI_COMM_SELF, 0, message, message);
}

/* As truncation.c explains, only offers and local copies promise the bytes that fit. */
static void truncation(message_t message)
{
    message_t longer = message;
    longer.size += GAPPED_SIZE;
    bool offered = message.from != DEVICE_HOST && longer.size > message_eager_size(SENDER);
    typed_t *source = gapped_source(longer), *target = gapped_target(message);
    int count = (int) (message.size / GAPPED_SIZE);

    if (world_rank == SENDER) {
        MPI_Send(ELEMENTS_OF(source), RECEIVER, TAG, MPI_COMM_WORLD);
        if (offered)
            message_expect_offer(longer, true, message.size);
        else
            message_expect_send(longer);
        CHECK_ERROR(MPI_Sendrecv(ELEMENTS_OF(source), 0, TAG, target->mpi.buf, count,
                                 target->mpi.type, 0, TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE, "truncated");
        message_expect_local_copy(message.from, message.to, message.size);
    } else {
        CHECK_ERROR(MPI_Recv(target->mpi.buf, count, target->mpi.type, SENDER, TAG, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE),
                    MPI_ERR_TRUNCATE, "truncated");
        if (offered)
            message_expect_offer(longer, false, message.size);
        else if (message.to != DEVICE_HOST)
            routes_allow(ROUTE_WRITE_BEHIND_RECV, message.size);
    }

    target->size = message.size;
    if (world_rank == SENDER || offered)
        typed_check_pattern(target, message.seed, message.size);
    else
        typed_check_gaps(target);
    typed_free(target);
    typed_free(source);
}

static void cancel(message_t message)
{
    const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    for (int i = 0; i < COUNT_OF(comms); i++) {
        MPI_Request request;
        MPI_Status status;
        int cancelled;
        /* UCX 1.13 never finishes with the datatype of a cancelled host receive. */
        if (message.to == DEVICE_HOST)
            test_allow_leaks(true);
        typed_t *target = gapped_target(message);
        MPI_Irecv(ELEMENTS_OF(target), MPI_ANY_SOURCE, TAG, comms[i], &request);
        if (message.to == DEVICE_HOST)
            test_allow_leaks(false);
        free_type_early(target);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &cancelled);
        CHECK(cancelled);
        typed_check(target);
        typed_free(target);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == SENDER)
        send_in_mode(message, 0, true);
    else
        receive_posted_first(message);
}

/* The first message invites the sender, which must decline while its data has gaps. */
static void host_sender_with_gaps(device_kind_t kind)
{
    message_t message = gapped_message(DEVICE_HOST, kind, 2 * MESSAGE_ADAPTIVE_SIZE);
    for (int i = 0; i < 3; i++) {
        typed_t *typed = gapped_end(message);
        if (world_rank == SENDER) {
            MPI_Send(ELEMENTS_OF(typed), RECEIVER, TAG, MPI_COMM_WORLD);
        } else {
            MPI_Recv(ELEMENTS_OF(typed), SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            routes_expect(ROUTE_WRITE_BEHIND_RECV, message.size);
        }
        typed_check_pattern(typed, message.seed, message.size);
        typed_free(typed);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static const test_case_t cases[] = {
    EACH_GAPPED(send_modes), EACH_GAPPED(persistent),       EACH_GAPPED(matched_probes),
    EACH_GAPPED(sendrecv),   EACH_GAPPED(sendrecv_replace), EACH_GAPPED(on_comm_self),
    EACH_GAPPED(truncation), EACH_GAPPED(cancel),           EACH_DEVICE(host_sender_with_gaps),
};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
