/* The sending half of the pipeline: device to slot, slot to network. */

#include "mpid/ch4/accel/send.h"

#include "mpid/ch4/accel/wire.h"

#include <stdlib.h>

typedef struct out_chunk {
    TAILQ_ENTRY(out_chunk) link;
    send_t *send;
    wire_chunk_t header;
    accel_stage_t stage; /* empty if the data is on the host already */
    accel_copy_t copy;
    bool is_sending;
    bool is_sent;
} out_chunk_t;

/* Returns false if there is no slot for the chunk yet. */
static bool issue_chunk(out_lane_t *lane, send_t *send)
{
    size_t left = send->accepted - send->issued;
    size_t size = send->has_failed ? left : MPL_MIN(left, send->chunk_size);
    bool needs_copy = !send->host && !send->has_failed;
    accel_stage_t stage = {0};

    if (needs_copy && !appetite_feed(&lane->appetite, lane->depth == 0, &send->buffer,
                                     PINNED_FOR_SEND, size, &stage))
        return false;

    out_chunk_t *chunk = accel_malloc(sizeof(*chunk));
    *chunk = (out_chunk_t){
        .send = send,
        .header = {.recv_id = send->recv_id, .offset = send->issued, .size = size},
        .stage = stage,
    };
    if (needs_copy)
        send_note_failure(send, accel_copy_start(&send->buffer, ACCEL_TO_HOST, send->issued,
                                                 stage.host, size, &chunk->copy));
    TAILQ_INSERT_TAIL(&lane->chunks, chunk, link);
    lane->depth++;

    send->issued += size;
    if (send->issued == send->accepted)
        TAILQ_REMOVE(&lane->sends, send, link);
    return true;
}

/* Copies may end in any order, but chunks leave in theirs. */
static unsigned transmit_chunks(out_lane_t *lane)
{
    unsigned steps = 0;
    out_chunk_t *chunk;

    TAILQ_FOREACH (chunk, &lane->chunks, link) {
        send_t *send = chunk->send;
        const char *payload = send->host ? send->host + chunk->header.offset : chunk->stage.host;
        accel_status_t status;

        if (chunk->is_sending)
            continue;
        if (!task_test_copy(&chunk->copy, chunk == TAILQ_FIRST(&lane->chunks), &status))
            break;
        send_note_failure(send, status);
        chunk->header.has_failed = send->has_failed;
        chunk->is_sending = true;
        wire_send_chunk(peer_ep(send->peer), &chunk->header, payload, &chunk->is_sent);
        steps++;
    }
    return steps;
}

static void retire_chunk(out_lane_t *lane, out_chunk_t *chunk)
{
    send_t *send = chunk->send;

    TAILQ_REMOVE(&lane->chunks, chunk, link);
    lane->depth--;
    send->finished += chunk->header.size;
    accel_stage_release(&chunk->stage);
    free(chunk);
    if (send->finished == send->accepted)
        send_finish(send);
}

/* Slots are released last, so that other lanes have their turn before this one asks again. */
static unsigned advance(task_t *task)
{
    out_lane_t *lane = TASK_OWNER(task, out_lane_t);
    unsigned steps = 0;
    out_chunk_t *chunk;
    send_t *send;

    while (lane->depth < LANE_DEPTH && (send = TAILQ_FIRST(&lane->sends)) &&
           issue_chunk(lane, send))
        steps++;
    steps += transmit_chunks(lane);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE moves the head */
    for (; (chunk = TAILQ_FIRST(&lane->chunks)) && chunk->is_sent; steps++)
        retire_chunk(lane, chunk);

    if (lane->depth > 0 || !TAILQ_EMPTY(&lane->sends))
        task_wake(task);
    return steps;
}

void out_lane_add(send_t *send)
{
    out_lane_t *lane = &send->peer->out;

    TAILQ_INSERT_TAIL(&lane->sends, send, link);
    lane->task.run = advance;
    task_wake(&lane->task);
}
