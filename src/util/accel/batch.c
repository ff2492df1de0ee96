#include "util/accel/batch.h"

#include "util/accel/device.h"
#include "util/counters.h"

/* The two directions have an engine each, and keep to separate queues so that both run. */
static unsigned next_queue(accel_device_t *device, accel_direction_t direction)
{
    unsigned queues = (device->queue_count + 1 - direction) / 2;

    if (queues == 0)
        return 0;
    return 2 * (device->copies_started[direction]++ % queues) + direction;
}

void batch_use(batch_t *batch, const accel_part_t *part, accel_direction_t direction)
{
    accel_device_t *device = part->device;
    int lane = part->place.lane;

    if (batch->device == device && (lane < 0 || lane % device->queue_count == batch->queue))
        return;
    batch_wait(batch);
    batch->device = device;
    batch->queue = lane < 0 ? next_queue(device, direction) : lane % device->queue_count;
}

static bool is_running(batch_t *batch)
{
    if (batch->status == ACCEL_OK && !batch->has_begun) {
        batch->status = batch->device->backend->begin(batch->device);
        batch->has_begun = batch->status == ACCEL_OK;
    }
    return batch->status == ACCEL_OK;
}

void batch_copy(batch_t *batch, accel_end_t to, accel_end_t from, size_t width, size_t rows)
{
    if (!is_running(batch))
        return;
    accel_counters.device_copies++;
    batch->status =
        batch->device->backend->copy(batch->device, batch->queue, to, from, width, rows);
}

void batch_launch(batch_t *batch, const accel_launch_t *launch)
{
    if (!is_running(batch))
        return;
    accel_counters.kernel_launches++;
    batch->status = batch->device->backend->launch(batch->device, batch->queue, launch);
}

accel_status_t batch_end(batch_t *batch, accel_copy_t *copy)
{
    accel_device_t *device = batch->device;

    *copy = (accel_copy_t){.device = device};
    if (batch->has_begun)
        batch->status = device->backend->end(device, batch->queue, batch->status, &copy->event);
    *batch = (batch_t){.status = batch->status};
    return batch->status;
}

accel_status_t batch_wait(batch_t *batch)
{
    accel_copy_t copy;

    if (batch_end(batch, &copy) == ACCEL_OK)
        batch->status = accel_copy_wait(&copy);
    return batch->status;
}

bool accel_copy_test(accel_copy_t *copy, accel_status_t *status)
{
    return accel_device_poll(copy->device, &copy->event, false, status);
}

bool accel_copy_test_idly(accel_copy_t *copy, accel_status_t *status)
{
    return accel_device_poll(copy->device, &copy->event, copy->event && copy->device->is_cpu,
                             status);
}

accel_status_t accel_copy_wait(accel_copy_t *copy)
{
    accel_status_t status;

    accel_device_poll(copy->device, &copy->event, true, &status);
    return status;
}
