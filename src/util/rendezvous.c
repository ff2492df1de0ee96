#include "util/rendezvous.h"

#include "util/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <math.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <unistd.h>

#define LARGEST_CARD (64 << 10)

/* A caller sends the secret at once, so one that is silent for this long is something else. */
#define SECONDS_FOR_SECRET 5

#define SOCKET_FLAGS (SOCK_NONBLOCK | SOCK_CLOEXEC)

/* Talking. Each of these sets errno if it fails. */

static bool await(int descriptor, short events, rendezvous_patience_t patience)
{
    struct pollfd socket = {.fd = descriptor, .events = events};

    while (poll(&socket, 1, 0) <= 0) {
        if (accel_now() > patience.deadline) {
            errno = ETIMEDOUT;
            return false;
        }
        patience.wait(&socket);
    }
    return true;
}

static bool move(int socket, short direction, void *bytes, size_t size,
                 rendezvous_patience_t patience)
{
    for (char *next = bytes, *end = next + size; next < end;) {
        if (!await(socket, direction, patience))
            return false;

        const ssize_t moved = direction == POLLIN ? recv(socket, next, end - next, 0)
                                                  : send(socket, next, end - next, MSG_NOSIGNAL);
        if (moved == 0)
            errno = ECONNRESET;
        if (moved <= 0 && errno != EAGAIN && errno != EINTR)
            return false;
        next += MAX(moved, 0);
    }
    return true;
}

static bool send_card(int socket, rendezvous_card_t card, rendezvous_patience_t patience)
{
    return move(socket, POLLOUT, &card.size, sizeof(card.size), patience) &&
           move(socket, POLLOUT, card.bytes, card.size, patience);
}

static bool receive_card(int socket, rendezvous_card_t *card, rendezvous_patience_t patience)
{
    if (!move(socket, POLLIN, &card->size, sizeof(card->size), patience))
        return false;
    if (card->size == 0 || card->size > LARGEST_CARD) {
        errno = EPROTO;
        return false;
    }
    card->bytes = accel_malloc(card->size);
    if (move(socket, POLLIN, card->bytes, card->size, patience))
        return true;
    free(card->bytes);
    return false;
}

/* Listening */

static bool is_listed(const char *list, const char *name)
{
    for (; list && *list; list += strspn(list, ",")) {
        const size_t length = strcspn(list, ",");

        if (length == strlen(name) && strncmp(list, name, length) == 0)
            return true;
        list += length;
    }
    return false;
}

static in_addr_t choose_host(const char *interfaces)
{
    in_addr_t host = htonl(INADDR_LOOPBACK);
    struct ifaddrs *all;
    int best = 0;

    if (getifaddrs(&all) != 0)
        return host;
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        const int merit =
            is_listed(interfaces, one->ifa_name) ? 2 : !(one->ifa_flags & IFF_LOOPBACK);

        if (merit > best && (one->ifa_flags & IFF_RUNNING) && one->ifa_addr &&
            one->ifa_addr->sa_family == AF_INET) {
            host = ((const struct sockaddr_in *) one->ifa_addr)->sin_addr.s_addr;
            best = merit;
        }
    }
    freeifaddrs(all);
    return host;
}

static accel_status_t failure(const char *action, const rendezvous_ticket_t *ticket)
{
    const char *cause = strerror(errno);
    char host[INET_ADDRSTRLEN];

    inet_ntop(AF_INET, &ticket->host, host, sizeof(host));
    return accel_fail(ACCEL_ERR_PORT, "%s %s:%u: %s", action, host, ntohs(ticket->port), cause);
}

accel_status_t rendezvous_open(const char *interfaces, int *listener, rendezvous_ticket_t *ticket)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {choose_host(interfaces)}};
    socklen_t size = sizeof(address);

    *ticket = (rendezvous_ticket_t){.host = address.sin_addr.s_addr};
    *listener = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (*listener >= 0 && bind(*listener, (struct sockaddr *) &address, size) == 0 &&
        listen(*listener, SOMAXCONN) == 0 &&
        getsockname(*listener, (struct sockaddr *) &address, &size) == 0 &&
        getentropy(ticket->secret, sizeof(ticket->secret)) == 0) {
        ticket->port = address.sin_port;
        return ACCEL_OK;
    }

    const accel_status_t status = failure("listening on", ticket);
    if (*listener >= 0)
        close(*listener);
    return status;
}

static bool greet(int socket, const rendezvous_ticket_t *ticket, rendezvous_patience_t patience,
                  rendezvous_card_t own, rendezvous_card_t *other)
{
    uint8_t secret[sizeof(ticket->secret)];

    patience.deadline = accel_now() + SECONDS_FOR_SECRET;
    if (!move(socket, POLLIN, secret, sizeof(secret), patience) ||
        memcmp(secret, ticket->secret, sizeof(secret)) != 0)
        return false;
    patience.deadline = INFINITY;
    return send_card(socket, own, patience) && receive_card(socket, other, patience);
}

accel_status_t rendezvous_accept(int listener, const rendezvous_ticket_t *ticket,
                                 rendezvous_patience_t patience, rendezvous_card_t own,
                                 rendezvous_card_t *other)
{
    while (await(listener, POLLIN, patience)) {
        const int socket = accept4(listener, NULL, NULL, SOCKET_FLAGS);

        if (socket < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
            break;
        if (socket < 0)
            continue;

        const bool has_met = greet(socket, ticket, patience, own, other);
        close(socket);
        if (has_met)
            return ACCEL_OK;
    }
    return failure("accepting on", ticket);
}

/* Calling */

static bool converse(int socket, rendezvous_ticket_t ticket, rendezvous_patience_t patience,
                     rendezvous_card_t own, rendezvous_card_t *other)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = ticket.port, .sin_addr = {ticket.host}};

    /* If it fails later, so does the first send. */
    if (connect(socket, (const struct sockaddr *) &address, sizeof(address)) != 0 &&
        errno != EINPROGRESS)
        return false;
    if (!move(socket, POLLOUT, ticket.secret, sizeof(ticket.secret), patience) ||
        !receive_card(socket, other, patience))
        return false;
    patience.deadline = INFINITY;
    if (send_card(socket, own, patience))
        return true;
    free(other->bytes);
    return false;
}

accel_status_t rendezvous_call(const rendezvous_ticket_t *ticket, rendezvous_patience_t patience,
                               rendezvous_card_t own, rendezvous_card_t *other)
{
    const int caller = socket(AF_INET, SOCK_STREAM | SOCKET_FLAGS, 0);
    const accel_status_t status = caller >= 0 && converse(caller, *ticket, patience, own, other)
                                      ? ACCEL_OK
                                      : failure("connecting to", ticket);

    if (caller >= 0)
        close(caller);
    return status;
}
