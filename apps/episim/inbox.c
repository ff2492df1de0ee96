#include "inbox.h"

#include <stdlib.h>
#include <string.h>

MPI_Datatype visit_type_create(void)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(struct visit), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

void inbox_open(struct inbox *inbox, const struct movement *movement, struct device_share *share,
                struct visit_list *on_host, uint32_t fragment_visits, MPI_Comm comm)
{
    int ranks = 0;
    MPI_Comm_size(comm, &ranks);
    const int slot_count = ranks * FRAGMENTS_PER_PEER;

    *inbox = (struct inbox){.movement = movement,
                            .share = share,
                            .on_host = movement->receives_on_host ? on_host : NULL,
                            .comm = comm,
                            .fragment_visits = fragment_visits,
                            .slot_count = slot_count,
                            .type = visit_type_create(),
                            .requests = calloc_or_die(slot_count, sizeof(MPI_Request)),
                            .arrived = calloc_or_die(slot_count, sizeof(int)),
                            .statuses = calloc_or_die(slot_count, sizeof(MPI_Status)),
                            .slots = calloc_or_die(slot_count, sizeof(struct slot))};
    STAILQ_INIT(&inbox->being_read);

    for (int i = 0; i < slot_count; i++) {
        struct slot *slot = &inbox->slots[i];
        slot->request = &inbox->requests[i];
        slot->is_read = device_event_create(share->device);
        movement->open(slot, share->device, fragment_visits * sizeof(struct visit));
        MPI_Recv_init(slot->address, (int) fragment_visits, inbox->type, i / FRAGMENTS_PER_PEER,
                      VISIT_TAG, comm, slot->request);
    }
    MPI_Startall(slot_count, inbox->requests);
}

void inbox_restart_behind(struct inbox *inbox, struct slot *slot, device_stream_t *stream)
{
    device_event_record(slot->is_read, stream);
    STAILQ_INSERT_TAIL(&inbox->being_read, slot, link);
}

static void restart_free_slots(struct inbox *inbox)
{
    for (struct slot *slot; (slot = STAILQ_FIRST(&inbox->being_read));) {
        if (!device_event_test(slot->is_read))
            return;
        STAILQ_REMOVE_HEAD(&inbox->being_read, link);
        MPI_Start(slot->request);
    }
}

void inbox_close(struct inbox *inbox)
{
    while (!STAILQ_EMPTY(&inbox->being_read))
        restart_free_slots(inbox);

    for (struct slot *slot = inbox->slots; slot < inbox->slots + inbox->slot_count; slot++) {
        MPI_Cancel(slot->request);
        MPI_Wait(slot->request, MPI_STATUS_IGNORE);
        MPI_Request_free(slot->request);
        inbox->movement->close(slot);
        device_event_destroy(slot->is_read);
    }
    MPI_Type_free(&inbox->type);
    free(inbox->slots);
    free(inbox->requests);
    free(inbox->arrived);
    free(inbox->statuses);
}

bool inbox_poll(struct inbox *inbox)
{
    restart_free_slots(inbox);

    int arrivals = 0;
    MPI_Testsome(inbox->slot_count, inbox->requests, &arrivals, inbox->arrived, inbox->statuses);
    if (arrivals == MPI_UNDEFINED)
        return false;

    for (int i = 0; i < arrivals; i++) {
        struct slot *slot = &inbox->slots[inbox->arrived[i]];
        int count = 0;
        MPI_Get_count(&inbox->statuses[i], inbox->type, &count);
        if (inbox->on_host)
            memcpy(LIST_EXTEND(inbox->on_host, count), slot->address, count * sizeof(struct visit));
        inbox->movement->land(inbox, slot, (uint32_t) count);
        inbox->visit_count += count;
    }
    return arrivals > 0;
}
