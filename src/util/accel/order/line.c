#include "util/accel/order/line.h"
#include "util/host_memory.h"

#include <stdlib.h>
#include <sys/mman.h>

#define MOST_LINES 1024

/* The first counts belong to no line. */
struct line_table {
    accel_counts_t *counts;
    uintptr_t address; /* of the counts, for the device */
    bool is_taken[MOST_LINES];
};

#define COUNTS_SIZE (MOST_LINES * sizeof(accel_counts_t))

static accel_status_t open_table(accel_device_t *device)
{
    void *counts = host_map(COUNTS_SIZE, -1);
    const accel_ordering_backend_t *ordering = device->backend->ordering;
    uintptr_t address = 0;

    if (!counts)
        return accel_fail(ACCEL_ERR_TRANSFER, "cannot map %zu bytes", COUNTS_SIZE);

    accel_status_t status =
        ordering->share ? ordering->share(device, counts, COUNTS_SIZE, &address) : ACCEL_OK;
    if (status != ACCEL_OK) {
        munmap(counts, COUNTS_SIZE);
        return status;
    }
    device->lines = accel_malloc(sizeof(*device->lines));
    *device->lines = (struct line_table){.counts = counts, .address = address};
    return ACCEL_OK;
}

void lines_close(accel_device_t *device)
{
    if (!device->lines)
        return;
    if (device->backend->ordering->share)
        device->backend->unpin_in_place(device, device->lines->counts);
    munmap(device->lines->counts, COUNTS_SIZE);
    free(device->lines);
}

void *lines_spare_bytes(const accel_device_t *device)
{
    return device->lines->counts;
}

accel_status_t line_open(accel_device_t *device, void *queue, accel_line_t *line)
{
    accel_status_t status = device->lines ? ACCEL_OK : open_table(device);
    struct line_table *table = device->lines;

    if (status != ACCEL_OK)
        return status;
    for (size_t i = 1; i < MOST_LINES; i++) {
        accel_counts_t *counts = &table->counts[i];

        if (table->is_taken[i])
            continue;
        table->is_taken[i] = true;
        *line = (accel_line_t){
            .device = device,
            .queue = queue,
            .counts = counts,
            .address = table->address + i * sizeof(*counts),
            .marks = counts->reached,
            .parks = counts->released,
        };
        return ACCEL_OK;
    }
    return accel_fail(ACCEL_ERR_UNSUPPORTED,
                      "too many streams: a context has room for %d, or a third with ferries",
                      MOST_LINES - 1);
}

void line_close(accel_line_t *line)
{
    if (line->device)
        line->device->lines->is_taken[line->counts - line->device->lines->counts] = false;
    *line = (accel_line_t){0};
}
