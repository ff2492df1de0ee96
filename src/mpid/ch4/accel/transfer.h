/* An offered message that both ends know of already. It takes any route, but needs no marker, no
 * matching and no MPI request. */

#ifndef CH4_ACCEL_TRANSFER_H
#define CH4_ACCEL_TRANSFER_H

#include "mpid/ch4/accel/failure.h"
#include "mpid/ch4/accel/peer.h"

/* Zero it and set `owner`. */
typedef struct {
    task_t *owner; /* woken at the end */
    bool is_under_way;
    failure_t failure;
} transfer_t;

typedef struct {
    /* A copy of a ready buffer, which the caller keeps open. If it is closed, `host` is used. */
    accel_buffer_t buffer;
    char *host;
    size_t size;
} transfer_data_t;

/* Differs from every marker's tag, and from that of any other transfer that is under way from
 * the same sender to the same receiver, whichever of them made it. */
uint64_t transfer_new_tag(bool is_incoming);

/* An end that has failed takes part with a size of 0. A receive fails unless it is filled. */
void transfer_send(transfer_t *transfer, const transfer_data_t *data, peer_t *peer, uint64_t tag);
void transfer_receive(transfer_t *transfer, const transfer_data_t *data, peer_t *peer,
                      uint64_t tag);

/* For send.c and recv.c. */
void transfer_end(transfer_t *transfer);

#endif
