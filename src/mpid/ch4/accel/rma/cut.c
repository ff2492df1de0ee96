#include "mpid/ch4/accel/rma/cut.h"

/* Handshakes and launches take as long as a device needs for a chunk of its own memory. */
#define CHUNKS_IN_AN_UPDATE 4

static bool is_block_or_unused(const area_t *area)
{
    return area->layout.size == 0 || area_is_block(area);
}

/* Whether the routes can take a put or a get in one go, with no memory of ours. */
static bool can_go_whole(const access_t *access, bool is_on_device)
{
    const area_t *own = action_gives(access->action) ? &access->given : &access->result;

    return !action_is_atomic(access->action) && access->issued == 0 &&
           (own->buffer || area_is_block(own)) &&
           (is_on_device || layout_is_contiguous(&access->target));
}

static size_t staged_size(const access_t *access, bool is_on_device)
{
    const accel_buffer_t *own = access->given.buffer ? access->given.buffer : access->result.buffer;
    const bool needs_no_slot = is_on_device && layout_is_contiguous(&access->target) &&
                               is_block_or_unused(&access->given) &&
                               is_block_or_unused(&access->result);
    const size_t chunk = accel_chunk_size(own, access->size);

    return MPL_MIN(needs_no_slot ? CHUNKS_IN_AN_UPDATE * chunk : chunk, LARGEST_UPDATE);
}

cut_t cut_next(const access_t *access, bool is_on_device)
{
    const bool has_failed = access->failure.status != ACCEL_OK;
    /* No piece runs past the end of what is given. */
    const size_t given = has_failed ? 0 : access_given_left(access);
    const size_t left = given > 0 ? given : access->size - access->issued;
    const size_t most_inline = MPL_MIN(accel_settings.eager_size, LARGEST_UPDATE);
    cut_t cut = {.size = left, .is_inline = true, .most_load = 2 * accel_settings.chunk_size};

    /* The rest is given up, but the target has to know. */
    if (has_failed)
        return cut;
    if (left > MPL_MAX(most_inline, LARGEST_ATOM)) {
        cut.is_inline = false;
        if (can_go_whole(access, is_on_device))
            return cut;

        const size_t most = staged_size(access, is_on_device);
        cut.size = MPL_MIN(left, most - most % access->element_size);
        cut.most_load = MPL_MAX(cut.most_load, 2 * most);
    }
    cut.load = cut.size;
    return cut;
}
