/* Two processes that have nothing in common but a short ticket swap cards, over TCP.
 *
 *     caller                                 listener
 *       | ---- the ticket's secret ----------> |
 *       | <--- card -------------------------- |   until this arrives, the caller may give up
 *       | ---- card -------------------------> |
 *
 * So either both have met, or neither has.
 */

#ifndef UTIL_RENDEZVOUS_H
#define UTIL_RENDEZVOUS_H

#include "util/status.h"

#include <poll.h>
#include <stdint.h>

typedef struct {
    uint32_t host; /* IPv4; both in network order */
    uint32_t port;
    uint8_t secret[16];
} rendezvous_ticket_t;

typedef struct {
    void *bytes; /* from malloc, in one that is received */
    uint32_t size;
} rendezvous_card_t;

typedef struct {
    double deadline; /* by accel_now */
    /* Does the caller's other work. It should return soon, and at once if the socket is ready. */
    void (*wait)(struct pollfd *socket);
} rendezvous_patience_t;

/* Listens on one interface: the first that `interfaces` names, in a list with commas that may be
 * NULL; or else the first that is up; or else loopback. */
accel_status_t rendezvous_open(const char *interfaces, int *listener, rendezvous_ticket_t *ticket);

/* Passes over callers that lack the secret, or have given up. */
accel_status_t rendezvous_accept(int listener, const rendezvous_ticket_t *ticket,
                                 rendezvous_patience_t patience, rendezvous_card_t own,
                                 rendezvous_card_t *other);
accel_status_t rendezvous_call(const rendezvous_ticket_t *ticket, rendezvous_patience_t patience,
                               rendezvous_card_t own, rendezvous_card_t *other);

#endif
