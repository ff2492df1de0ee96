/* The receiving half of the pipeline: network to slot, slot to device. */

#include "mpid/ch4/accel/recv.h"

#include <stdlib.h>

/* Two hide the round trip. More would share the link and all arrive late together,
 * with the device idle until then. */
enum {
    MAX_FETCHES = 2
};

typedef struct in_chunk {
    TAILQ_ENTRY(in_chunk) link;
    recv_t *recv;
    size_t offset;
    size_t size;
    void *descriptor;    /* UCX's, until we fetch the payload */
    accel_stage_t stage; /* empty if the payload lands in the user's buffer */
    bool has_arrived;
    bool is_delivering;
    accel_copy_t copy;
} in_chunk_t;

/* Returns false if there is no slot for the chunk yet. */
static bool fetch_chunk(in_lane_t *lane, in_chunk_t *chunk)
{
    recv_t *recv = chunk->recv;

    if (recv->has_failed) {
        ucp_am_data_release(wire_worker, chunk->descriptor);
        chunk->has_arrived = true;
    } else if (recv->target == RECV_INTO_HOST) {
        wire_fetch_chunk(chunk->descriptor, recv->host + chunk->offset, chunk->size,
                         &chunk->has_arrived);
    } else {
        if (recv->target == RECV_INTO_HOST_WITH_GAPS)
            chunk->stage.host = accel_malloc(chunk->size);
        else if (!appetite_feed(&lane->appetite, chunk == TAILQ_FIRST(&lane->chunks), &recv->buffer,
                                PINNED_FOR_RECV, chunk->size, &chunk->stage))
            return false;
        wire_fetch_chunk(chunk->descriptor, chunk->stage.host, chunk->size, &chunk->has_arrived);
    }
    chunk->descriptor = NULL;
    return true;
}

static void start_delivery(in_chunk_t *chunk)
{
    recv_t *recv = chunk->recv;

    chunk->is_delivering = true;
    if (recv->target == RECV_INTO_DEVICE && !recv->has_failed)
        recv_note_failure(recv, accel_copy_start(&recv->buffer, ACCEL_TO_DEVICE, chunk->offset,
                                                 chunk->stage.host, chunk->size, &chunk->copy));
}

/* Chunks retire in order, which the unpacker needs. */
static bool retire_chunk(in_lane_t *lane, in_chunk_t *chunk)
{
    recv_t *recv = chunk->recv;
    accel_status_t status;

    bool is_last = !TAILQ_NEXT(chunk, link) && chunk->offset + chunk->size == recv->accepted;
    if (!chunk->is_delivering || !task_test_copy(&chunk->copy, is_last, &status))
        return false;
    if (recv->target == RECV_INTO_HOST_WITH_GAPS && !recv->has_failed)
        status = MPIR_Accel_unpacker_feed(&recv->unpacker, chunk->stage.host, chunk->size);
    recv_note_failure(recv, status);

    TAILQ_REMOVE(&lane->chunks, chunk, link);
    recv->finished += chunk->size;
    accel_stage_release(&chunk->stage);
    free(chunk);
    if (recv->finished == recv->accepted)
        recv_finish_pipeline(recv);
    return true;
}

/* Slots are released last, so that other lanes have their turn before this one asks again. */
static unsigned advance(task_t *task)
{
    in_lane_t *lane = TASK_OWNER(task, in_lane_t);
    unsigned steps = 0, depth = 0, fetches = 0;
    in_chunk_t *chunk;

    TAILQ_FOREACH (chunk, &lane->chunks, link) {
        if (depth++ == LANE_DEPTH)
            break;
        if (chunk->descriptor) {
            if (fetches == MAX_FETCHES || !fetch_chunk(lane, chunk))
                break;
            steps++;
        }
        if (!chunk->has_arrived) {
            fetches++;
        } else if (!chunk->is_delivering) {
            start_delivery(chunk);
            steps++;
        }
    }
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that TAILQ_REMOVE moves the head */
    while ((chunk = TAILQ_FIRST(&lane->chunks)) && retire_chunk(lane, chunk))
        steps++;

    if (!TAILQ_EMPTY(&lane->chunks))
        task_wake(task);
    return steps;
}

void in_lane_add(recv_t *recv, size_t offset, size_t size, void *descriptor)
{
    in_lane_t *lane = &recv->offer->peer->in;
    in_chunk_t *chunk = accel_malloc(sizeof(*chunk));

    *chunk = (in_chunk_t){
        .recv = recv,
        .offset = offset,
        .size = size,
        .descriptor = descriptor,
        .has_arrived = !descriptor,
    };
    TAILQ_INSERT_TAIL(&lane->chunks, chunk, link);
    lane->task.run = advance;
    task_wake(&lane->task);
}
