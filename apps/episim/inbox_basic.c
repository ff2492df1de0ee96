/* Fragments gather on the host. The device sees nothing until the last one is there. */
#include "inbox.h"

#include <stdlib.h>

static void basic_open(struct inbox *inbox)
{
    inbox->slots = calloc_or_die(inbox_visits(inbox, inbox->slot_count), sizeof(struct visit));
}

static void basic_close(struct inbox *inbox)
{
    free(inbox->slots);
}

static void basic_land(struct inbox *inbox, int slot, uint32_t count)
{
    (void) count;
    MPI_Start(&inbox->requests[slot]);
}

const struct movement movement_basic = {.name = "basic",
                                        .receives_on_host = true,
                                        .open = basic_open,
                                        .close = basic_close,
                                        .land = basic_land};
