/* The protocol's messages, each the header of a UCP active message.
 *
 *     sender                                 receiver
 *       | ---- offer ------------------------> |   the k-th marker with a tag
 *       | ---- marker (tagged, empty) -------> |   claims the k-th offer with it
 *       | <--- answer ------------------------ |
 *       | ==== chunk, chunk, ... ============> |
 *
 * Chunks always use UCX's rendezvous. The receiver fetches one when it has room
 * for it, and only then does the sender's slot come free: that is the flow control.
 */

#ifndef CH4_ACCEL_WIRE_H
#define CH4_ACCEL_WIRE_H

#include <stdbool.h>
#include <stdint.h>
#include <ucp/api/ucp.h>

/* Active-message ids; MPICH has 0. */
typedef enum {
    WIRE_OFFER = 1,
    WIRE_ANSWER,
    WIRE_CHUNK,
    WIRE_INVITATION,
} wire_id_t;

typedef struct {
    uint64_t tag; /* the marker's */
    uint64_t send_id;
    uint64_t size;
    uint64_t is_invited; /* a host buffer, offered only because of an invitation */
} wire_offer_t;

typedef struct {
    uint64_t send_id;
    uint64_t recv_id;
    uint64_t accepted; /* less than the size if the message is truncated */
    uint64_t largest_chunk;
    uint64_t ends_invitation;
} wire_answer_t;

/* Chunks are sent in order, and together cover the accepted bytes. */
typedef struct {
    uint64_t recv_id;
    uint64_t offset;
    uint64_t size;
    uint64_t has_failed; /* the sender could not read these bytes: there is no payload */
} wire_chunk_t;

/* "I receive into device memory: offer your host buffers too." */
typedef struct {
    uint64_t least_size;
} wire_invitation_t;

extern ucp_worker_h wire_worker;

/* Set when the endpoints are about to go. Then nothing is sent, and no task runs. */
extern bool wire_is_closed;

/* Has `handler` called for each message with this id, which must start with wire_read. */
void wire_listen(wire_id_t id, ucp_am_recv_callback_t handler);

/* Copies out a header, which UCX does not align. */
void wire_read(void *message, size_t size, const void *header, size_t header_size);

/* These three never call back, but a message to this process is handled before they return. */

void wire_send(ucp_ep_h ep, wire_id_t id, const void *message, size_t size);
void wire_send_marker(ucp_ep_h ep, ucp_tag_t tag);
/* The header and the payload must stay valid until *is_sent becomes true. */
void wire_send_chunk(ucp_ep_h ep, const wire_chunk_t *chunk, const void *payload, bool *is_sent);

/* Fetches the payload of a chunk, and then sets *has_arrived. */
void wire_fetch_chunk(void *descriptor, void *payload, size_t size, bool *has_arrived);

/* MPICH creates its endpoints without error handling, so UCX cannot recover from a failure. */
void wire_check(const char *call, ucs_status_t status);

#endif
