#include "mpid/ch4/accel/jobs/disconnect.h"

#include "mpid/ch4/accel/jobs/outsider.h"

#include <stdlib.h>

/* Those that have come, each a bare key. */
static id_map_t words;

static uint64_t key_of(const peer_t *peer, unsigned context)
{
    return (uint64_t) peer->number << 32 | context;
}

void disconnect_begin(peer_t *peer, unsigned its_context)
{
    peer->unacknowledged++;
    wire_notify(peer_ep(peer), WIRE_DISCONNECT, (wire_notice_t){.id = its_context});
}

bool disconnect_test(const peer_t *peer, unsigned own_context)
{
    uint64_t *word = id_map_find(&words, key_of(peer, own_context));

    if (peer->unacknowledged > 0)
        return false;
    /* Some programs leave their end to MPI_Finalize. */
    if (!word)
        return peer->outsider && outsider_has_left(peer->outsider);
    id_map_remove(&words, *word);
    free(word);
    return true;
}

static void on_word(ucp_ep_h from, wire_notice_t notice, const void *payload, size_t size)
{
    const uint64_t key = key_of(peer_of(from), (unsigned) notice.id);

    (void) payload, (void) size;
    if (!id_map_find(&words, key)) {
        uint64_t *word = accel_malloc(sizeof(*word));

        *word = key;
        id_map_add(&words, word);
    }
    wire_notify(from, WIRE_DISCONNECT_HEARD, notice);
}

static void on_heard(ucp_ep_h from, wire_notice_t notice, const void *payload, size_t size)
{
    peer_t *peer = peer_of(from);

    (void) notice, (void) payload, (void) size;
    wire_require(peer->unacknowledged > 0, "acknowledgement");
    peer->unacknowledged--;
}

void disconnects_init(void)
{
    wire_listen_for_notices(WIRE_DISCONNECT, on_word);
    wire_listen_for_notices(WIRE_DISCONNECT_HEARD, on_heard);
}

void disconnects_finalize(void)
{
    id_map_clear(&words, free);
}
