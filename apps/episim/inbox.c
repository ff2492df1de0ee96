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
                            .busy = calloc_or_die(slot_count, sizeof(int)),
                            .is_read = calloc_or_die(slot_count, sizeof(device_event_t *))};
    movement->open(inbox);

    for (int slot = 0; slot < slot_count; slot++) {
        inbox->is_read[slot] = device_event_create(share->device);
        MPI_Recv_init(inbox->slots + inbox_visits(inbox, slot), (int) fragment_visits, inbox->type,
                      slot / FRAGMENTS_PER_PEER, VISIT_TAG, comm, &inbox->requests[slot]);
    }
    MPI_Startall(slot_count, inbox->requests);
}

device_event_t *inbox_restart_behind(struct inbox *inbox, int slot, device_stream_t *stream)
{
    device_event_record(inbox->is_read[slot], stream);
    inbox->busy[(inbox->oldest_busy + inbox->busy_count++) % inbox->slot_count] = slot;
    return inbox->is_read[slot];
}

static void restart_free_slots(struct inbox *inbox)
{
    while (inbox->busy_count > 0) {
        int slot = inbox->busy[inbox->oldest_busy];
        if (!device_event_test(inbox->is_read[slot]))
            return;
        MPI_Start(&inbox->requests[slot]);
        inbox->oldest_busy = (inbox->oldest_busy + 1) % inbox->slot_count;
        inbox->busy_count--;
    }
}

void inbox_close(struct inbox *inbox)
{
    while (inbox->busy_count > 0)
        restart_free_slots(inbox);
    for (int slot = 0; slot < inbox->slot_count; slot++) {
        MPI_Cancel(&inbox->requests[slot]);
        MPI_Wait(&inbox->requests[slot], MPI_STATUS_IGNORE);
        MPI_Request_free(&inbox->requests[slot]);
        device_event_destroy(inbox->is_read[slot]);
    }

    inbox->movement->close(inbox);
    MPI_Type_free(&inbox->type);
    free(inbox->requests);
    free(inbox->arrived);
    free(inbox->statuses);
    free(inbox->busy);
    free(inbox->is_read);
}

bool inbox_poll(struct inbox *inbox)
{
    restart_free_slots(inbox);

    int arrivals = 0;
    MPI_Testsome(inbox->slot_count, inbox->requests, &arrivals, inbox->arrived, inbox->statuses);
    if (arrivals == MPI_UNDEFINED)
        return false;

    for (int i = 0; i < arrivals; i++) {
        int slot = inbox->arrived[i];
        int count = 0;
        MPI_Get_count(&inbox->statuses[i], inbox->type, &count);
        if (inbox->on_host)
            memcpy(LIST_EXTEND(inbox->on_host, count), inbox->slots + inbox_visits(inbox, slot),
                   count * sizeof(struct visit));
        inbox->movement->land(inbox, slot, (uint32_t) count);
        inbox->visit_count += count;
    }
    return arrivals > 0;
}
