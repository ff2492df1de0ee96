/* The processes of other jobs that this one has met.
 *
 * Two processes count the times that a new communicator has brought them together. Each says
 * farewell, with that count, when it has no communicator with the other left. They have parted once
 * both have said it for their last meeting, and neither ends before that.
 */

#ifndef CH4_ACCEL_JOBS_OUTSIDER_H
#define CH4_ACCEL_JOBS_OUTSIDER_H

#include "mpid/ch4/accel/jobs/card.h"

typedef struct outsider {
    uint64_t id; /* first, for the id_map */
    LIST_ENTRY(outsider) link;
    peer_t *peer;
    int table; /* of addresses, in MPICH */
    uint64_t meetings;
    uint64_t farewell_heard; /* for this meeting */
} outsider_t;

void outsiders_init(void);
void outsiders_finalize(void);

/* Takes the card over. Fails if UCX has no way to that process. */
accel_status_t outsider_meet(card_t *card, bool may_share_node, outsider_t **outsider);

/* No communicator has it any more. */
void outsider_leave(outsider_t *outsider);

/* Whether it has said the same of this process. */
bool outsider_has_left(const outsider_t *outsider);

/* For MPI_Finalize. */
void outsiders_leave(void);
bool outsiders_have_parted(void);

#endif
