/* What a process of another job needs in order to reach one of ours. */

#ifndef CH4_ACCEL_JOBS_CARD_H
#define CH4_ACCEL_JOBS_CARD_H

#include "mpid/ch4/accel/peer.h"

typedef struct card {
    uint64_t job;
    uint64_t host; /* equal for processes that can share a ring; 0 if it is unknown */
    int64_t rank;
    uint64_t address_size;
    char address[]; /* of its UCX worker */
} card_t;

static inline size_t card_size(const card_t *card)
{
    return sizeof(*card) + card->address_size;
}

/* The arguments must last. A job of one process needs no name. */
void cards_init(const char *job_name, const void *address, size_t address_size);
void cards_finalize(void);

const card_t *card_own(void);

/* A copy for free, or NULL if the bytes are not a card. */
card_t *card_from(const void *bytes, size_t size);

/* Sets peer->card, now or when the peer has answered. */
void card_ask(peer_t *peer);

#endif
