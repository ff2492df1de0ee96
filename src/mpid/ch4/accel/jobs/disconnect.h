/* Disconnecting a communicator that spans jobs. Each pair of its processes tell each other that
 * their receives are over, which is the only way to know that of a send whose request was freed.
 *
 * The word is acknowledged. After that UCX has set the endpoint up, so a farewell leaves at once.
 */

#ifndef CH4_ACCEL_JOBS_DISCONNECT_H
#define CH4_ACCEL_JOBS_DISCONNECT_H

#include "mpid/ch4/accel/peer.h"

void disconnects_init(void);
void disconnects_finalize(void);

/* A context is the one in which the word's receiver gets that communicator's messages. */
void disconnect_begin(peer_t *peer, unsigned its_context);
/* Returns true once for each beginning. */
bool disconnect_test(const peer_t *peer, unsigned own_context);

#endif
