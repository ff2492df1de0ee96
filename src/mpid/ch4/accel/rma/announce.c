#include "mpid/ch4/accel/rma/announce.h"

#include "mpid/ch4/accel/rma/adapter.h"
#include "mpid/ch4/accel/wire.h"

static void tell(const window_t *window, int rank, bool is_answer)
{
    const announcement_t message = {window->id, window->rank, is_answer};

    wire_send(peer_ep(window_peer(window, rank)), WIRE_ANNOUNCEMENT, &message, sizeof(message));
}

void announce(window_t *window)
{
    if (window->memories[window->rank] == MEMORY_OF_ANY_KIND)
        return;
    window->memories[window->rank] = MEMORY_OF_ANY_KIND;
    window->unanswered = window->ranks - 1;
    for (int rank = 0; rank < window->ranks; rank++) {
        if (rank != window->rank)
            tell(window, rank, false);
    }
}

static ucs_status_t on_announcement(void *unused, const void *header, size_t header_size,
                                    void *data, size_t size, const ucp_am_recv_param_t *param)
{
    announcement_t message;

    (void) unused, (void) data, (void) size, (void) param;
    wire_read(&message, sizeof(message), header, header_size);

    window_t *window = window_with_id(message.window);
    wire_require(window->is_dynamic && window_has_rank(window, message.rank) &&
                     (!message.is_answer || window->unanswered > 0),
                 "announcement");
    if (message.is_answer) {
        window->unanswered--;
    } else {
        window->memories[message.rank] = MEMORY_OF_ANY_KIND;
        tell(window, message.rank, true);
    }
    return UCS_OK;
}

void announcements_init(void)
{
    wire_listen(WIRE_ANNOUNCEMENT, on_announcement);
}
