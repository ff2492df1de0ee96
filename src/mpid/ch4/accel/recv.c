/* The life of a receive, and the pipeline's handshake. */

#include "mpid/ch4/accel/recv.h"

#include "util/id_map.h"

#include <stdlib.h>

static id_map_t in_flight;
static uint64_t next_id;

recv_t *recv_create(request_t *request, recv_target_t target, size_t capacity)
{
    recv_t *recv = accel_zalloc(sizeof(*recv));

    recv->request = request;
    recv->target = target;
    recv->capacity = capacity;
    TAILQ_INIT(&recv->pieces);
    return recv;
}

void recv_note_failure(recv_t *recv, accel_status_t status)
{
    if (request_note_failure(recv->request, status))
        recv->has_failed = true;
}

bool recv_is_ready(recv_t *recv)
{
    accel_status_t status;

    if (recv->target != RECV_INTO_DEVICE)
        return true;
    if (!accel_buffer_test_ready(&recv->buffer, &status))
        return false;
    recv_note_failure(recv, status);
    return true;
}

void recv_finish(recv_t *recv, accel_route_t route)
{
    request_t *request = recv->request;

    task_sleep(&recv->task);
    if (recv->target == RECV_INTO_DEVICE)
        accel_buffer_close(&recv->buffer);
    if (!recv->has_failed && recv->accepted > 0)
        accel_count_message(route, recv->accepted);
    request_set_received(request, recv->accepted, recv->is_truncated);
    free(recv->offer);
    free(recv);
    request_complete(request);
}

void recv_finish_pipeline(recv_t *recv)
{
    id_map_remove(&in_flight, recv->id);
    if (recv->target == RECV_INTO_HOST_WITH_GAPS)
        recv_note_failure(recv, MPIR_Accel_unpacker_end(&recv->unpacker));
    recv_finish(recv, ACCEL_ROUTE_PIPELINE_RECV);
}

static size_t largest_chunk(const recv_t *recv)
{
    if (recv->target == RECV_INTO_HOST)
        return SIZE_MAX;
    return accel_chunk_size(recv->target == RECV_INTO_DEVICE ? &recv->buffer : NULL,
                            recv->accepted);
}

/* No answer until the buffer is ready, so that no chunk ever holds a lane up. */
static unsigned answer_when_ready(task_t *task)
{
    recv_t *recv = TASK_OWNER(task, recv_t);
    peer_t *peer = recv->offer->peer;

    if (!recv_is_ready(recv)) {
        task_wake(task);
        return 0;
    }

    const wire_answer_t answer = {
        .send_id = recv->offer->terms.send_id,
        .recv_id = recv->id,
        .accepted = recv->accepted,
        .largest_chunk = largest_chunk(recv),
        /* Between host buffers the handshake is a waste. */
        .ends_invitation = recv->offer->terms.is_invited && recv->target != RECV_INTO_DEVICE,
    };
    if (answer.ends_invitation)
        peer->is_invited = false;
    wire_send(peer_ep(peer), WIRE_ANSWER, &answer, sizeof(answer));
    if (recv->accepted == 0)
        recv_finish_pipeline(recv);
    return 1;
}

void recv_accept(recv_t *recv, offer_t *offer)
{
    recv->offer = offer;
    recv->accepted = MPL_MIN(offer->terms.size, recv->capacity);
    recv->is_truncated = offer->terms.size > recv->capacity;
    recv->id = next_id++;
    id_map_add(&in_flight, &recv->id);
    recv->task.run = answer_when_ready;
    answer_when_ready(&recv->task);
}

void recv_matched_marker(recv_t *recv, ucp_tag_t tag)
{
    offer_t *probed = request_set_matched(recv->request, tag);

    if (probed)
        recv_accept(recv, probed);
    else
        offer_claim(tag, recv);
}

static ucs_status_t on_chunk(void *unused, const void *header, size_t header_size, void *data,
                             size_t size, const ucp_am_recv_param_t *param)
{
    bool has_payload = param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV;
    wire_chunk_t chunk;

    (void) unused;
    wire_read(&chunk, sizeof(chunk), header, header_size);

    recv_t *recv = id_map_find(&in_flight, chunk.recv_id);
    if (!recv || chunk.offset != recv->announced || chunk.size == 0 ||
        chunk.size > recv->accepted - recv->announced || has_payload == (chunk.has_failed != 0) ||
        (has_payload && size != chunk.size))
        accel_die("a peer's chunk fits no receive of this process");

    recv->announced += chunk.size;
    if (chunk.has_failed)
        recv_note_failure(
            recv, accel_fail(ACCEL_ERR_TRANSFER, "the sender could not read its device buffer"));
    in_lane_add(recv, chunk.offset, chunk.size, has_payload ? data : NULL);
    return has_payload ? UCS_INPROGRESS : UCS_OK;
}

void recvs_init(void)
{
    wire_listen(WIRE_CHUNK, on_chunk);
}

bool recvs_are_in_flight(void)
{
    return in_flight.root != NULL;
}
