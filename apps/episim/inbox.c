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
                            .statuses = calloc_or_die(slot_count, sizeof(MPI_Status))};
    movement->open(inbox);

    for (int slot = 0; slot < slot_count; slot++)
        MPI_Recv_init(inbox->slots + inbox_visits(inbox, slot), (int) fragment_visits, inbox->type,
                      slot / FRAGMENTS_PER_PEER, VISIT_TAG, comm, &inbox->requests[slot]);
    MPI_Startall(slot_count, inbox->requests);
}

void inbox_close(struct inbox *inbox)
{
    if (inbox->movement->poll)
        inbox->movement->poll(inbox, true);
    for (int slot = 0; slot < inbox->slot_count; slot++) {
        MPI_Cancel(&inbox->requests[slot]);
        MPI_Wait(&inbox->requests[slot], MPI_STATUS_IGNORE);
        MPI_Request_free(&inbox->requests[slot]);
    }

    inbox->movement->close(inbox);
    MPI_Type_free(&inbox->type);
    free(inbox->requests);
    free(inbox->arrived);
    free(inbox->statuses);
}

bool inbox_poll(struct inbox *inbox)
{
    if (inbox->movement->poll)
        inbox->movement->poll(inbox, false);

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
