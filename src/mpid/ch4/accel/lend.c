#include "mpid/ch4/accel/lend.h"

#include <stdlib.h>

/* A block list can be as large as its data, so a peer keeps its copy for as long as we do ours. */
typedef struct lent_list {
    layout_image_t image; /* first, for its callback */
    LIST_ENTRY(lent_list) link;
    peer_t *peer;
    uint64_t id;
} lent_list_t;

static LIST_HEAD(, lent_list) lent_lists;

static void recall_list(layout_image_t *image)
{
    lent_list_t *lent = (lent_list_t *) image;

    peer_notify(lent->peer, WIRE_LIST_FREED, (wire_notice_t){.id = lent->id});
    LIST_REMOVE(image, link);
    LIST_REMOVE(lent, link);
    free(lent);
}

uint64_t lend_list(layout_list_t *list, peer_t *peer)
{
    static uint64_t last_id;
    layout_image_t *image;

    LIST_FOREACH (image, &list->images, link) {
        if (image->destroy == recall_list && ((lent_list_t *) image)->peer == peer)
            return ((lent_list_t *) image)->id;
    }

    const wire_notice_t notice = {.id = ++last_id};
    lent_list_t *lent = accel_malloc(sizeof(*lent));
    *lent = (lent_list_t){.image.destroy = recall_list, .peer = peer, .id = notice.id};
    LIST_INSERT_HEAD(&list->images, &lent->image, link);
    LIST_INSERT_HEAD(&lent_lists, lent, link);
    wire_send_with(peer_ep(peer), WIRE_LIST, &notice, sizeof(notice), list->words,
                   list->word_count * sizeof(*list->words));
    return notice.id;
}

accel_obstacle_t lend(const accel_buffer_t *buffer, peer_t *peer, wire_loan_t *loan)
{
    if (peer->locality == IS_THIS_PROCESS)
        return ACCEL_NO_OBSTACLE;

    accel_obstacle_t obstacle = accel_export(buffer, peer, &loan->export);
    if (obstacle)
        return obstacle;
    loan->shape = buffer->layout.shape;
    loan->list_id = buffer->layout.list ? lend_list(buffer->layout.list, peer) : 0;
    loan->may_stay_mapped = accel_settings.ipc_cache_entries > 0;
    return ACCEL_NO_OBSTACLE;
}

static void revoke_export(void *peer, uint64_t id)
{
    peer_notify(peer, WIRE_FREED, (wire_notice_t){.id = id});
}

void lending_init(void)
{
    accel_exports_init(revoke_export);
}

void lending_finalize(void)
{
    for (lent_list_t *lent = LIST_FIRST(&lent_lists), *next; lent; lent = next) {
        next = LIST_NEXT(lent, link);
        recall_list(&lent->image);
    }
    accel_exports_finalize();
}
