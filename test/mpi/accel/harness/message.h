/* Test messages. Both ends derive the bytes and the route from the same description. */
#ifndef TEST_MESSAGE_H
#define TEST_MESSAGE_H

#include "buffer.h"

typedef struct {
    device_kind_t from;
    device_kind_t to;
    size_t size;
    uint64_t seed;
    int sender;  /* in MPI_COMM_WORLD; its eager size decides the route */
    bool packed; /* the send takes a copy, as a buffered one does */
    bool local;  /* on a communicator of one process */
} message_t;

enum {
    SENDER = 0,
    RECEIVER = 1,
    TAG = 7
};

/* Collective. Learns every rank's settings. */
void messages_start(void);
void messages_stop(void);

/* Ranks that then call message_new() in the same order get the same seeds. */
void messages_reseed(uint64_t run);

/* A message from SENDER with a new pattern. */
message_t message_new(device_kind_t from, device_kind_t to, size_t size);

size_t message_eager_size(int world_rank);
/* Above every rank's eager size, and several chunks with a remainder. */
size_t message_large_size(void);
/* A host message of this size may be pipelined, depending on those before it. */
#define MESSAGE_ADAPTIVE_SIZE ((size_t) 1 << 20)

/* The buffer to send from, and a blank one to receive into, which often has room to spare. */
buffer_t *message_source(message_t message);
buffer_t *message_target(message_t message);

/* After completion: these check the bytes, expect the route and free the buffer. */
void message_sent(message_t message, buffer_t *source);
void message_received(message_t message, buffer_t *target, const MPI_Status *status);

void message_expect_send(message_t message);
void message_expect_receive(message_t message);
/* What a call such as MPI_Pack counts. */
void message_expect_local_copy(device_kind_t from, device_kind_t to, size_t size);
void message_check_count(message_t message, const MPI_Status *status);
void message_check_status(message_t message, const MPI_Status *status, int source, int tag);

/* All of the above around MPI_Send or MPI_Recv. */
void message_send(message_t message, int destination, int tag, MPI_Comm comm);
void message_receive(message_t message, int source, int tag, MPI_Comm comm);
/* This rank's part in moving it from SENDER to RECEIVER. */
void message_transfer(message_t message);

/* A message whose MPI_Isend or MPI_Irecv has been called. */
typedef struct {
    message_t message;
    buffer_t *buffer;
    bool incoming;
    MPI_Request request;
} pending_t;

pending_t message_isend(message_t message, int destination, int tag, MPI_Comm comm);
pending_t message_irecv(message_t message, int source, int tag, MPI_Comm comm);
/* MPI_Wait, then message_sent() or message_received(). */
MPI_Status message_wait(pending_t *pending);

#endif
