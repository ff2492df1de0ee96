#include "util/accel/order/order.h"

#include "util/accel/device.h"
#include "util/accel/gate.h"
#include "util/accel/in_place.h"
#include "util/accel/launch.h"
#include "util/accel/order/line.h"
#include "util/accel/order/parking.h"
#include "util/accel/order/trial.h"
#include "util/accel/packer.h"
#include "util/accel/scratch.h"
#include "util/counters.h"

#include <pthread.h>
#include <stdlib.h>

struct accel_order {
    LIST_ENTRY(accel_order) link;
    accel_line_t line;
    pthread_t creator;
    accel_ferry_t *ferry;
    accel_script_t *trial;
    accel_cue_t trial_end;
};

static LIST_HEAD(, accel_order) orders;

/* Where a parked queue would make these wait, now is the last chance. Each has a fallback. */
static void provide(accel_device_t *device)
{
    if (!device->backend->ordering->stalls_context || device->parks > 0)
        return;
    for (accel_program_t program = 0; program < ACCEL_PROGRAM_COUNT; program++)
        launch_prepare(device, program);
    for (unsigned queue = 0; queue < device->queue_count; queue++)
        packer_scratch(&(batch_t){.device = device, .queue = queue});
    accel_scratch_release(accel_scratch_take(device));
}

static bool is_known(const accel_line_t *line)
{
    const accel_order_t *order;

    LIST_FOREACH (order, &orders, link) {
        if (order->line.device == line->device && order->line.queue == line->queue)
            return true;
    }
    return false;
}

static bool needs_ferries(accel_order_t *order)
{
    accel_device_t *device = order->line.device;

    if (accel_layer_settings()->enqueue != ACCEL_ENQUEUE_AUTO)
        return accel_layer_settings()->enqueue == ACCEL_ENQUEUE_FERRY;
    if (device->shares_work_queue)
        return true;
    if (!device->has_had_trial) {
        device->has_had_trial = true;
        if (!trial_of_device_passes(device))
            return true;
    }
    return !is_known(&order->line) &&
           !trial_of_line_passes(&order->line, &order->trial, &order->trial_end);
}

static void open_ferries(accel_device_t *device)
{
    accel_order_t *order;

    accel_await_unparked();
    device->shares_work_queue = true;
    LIST_FOREACH (order, &orders, link) {
        if (order->line.device == device && !order->ferry)
            order->ferry = accel_ferry_open(device);
    }
}

accel_status_t accel_order_open(accel_api_t api, void *queue, accel_order_t **opened)
{
    accel_place_t place = {.backend = accel_backends[api], .api = api};
    const unsigned long long driver_calls = accel_driver_calls();
    accel_device_t *device;
    accel_line_t line;

    if (!accel_is_enabled())
        return accel_fail(ACCEL_ERR_UNSUPPORTED, ACCEL_WHY_DISABLED);

    accel_status_t status = place.backend->ordering->identify(queue, &place);
    if (status == ACCEL_OK)
        status = accel_device_of(&place, &device);
    if (status == ACCEL_OK)
        status = line_open(device, queue, &line);
    if (status != ACCEL_OK)
        return status;

    accel_order_t *order = *opened = accel_malloc(sizeof(*order));
    *order = (accel_order_t){.line = line, .creator = pthread_self()};
    device->orders++;
    accel_gate_open();
    provide(device);

    const bool ferries = needs_ferries(order);
    LIST_INSERT_HEAD(&orders, order, link);
    if (ferries)
        open_ferries(device);
    accel_set_driver_calls(driver_calls);
    return ACCEL_OK;
}

void accel_order_close(accel_order_t *order)
{
    accel_status_t status;

    while (order->trial && !accel_script_has_reached(order->trial, order->trial_end, &status))
        accel_attendant.serve();
    accel_script_destroy(order->trial);
    accel_ferry_close(order->ferry);
    order->line.device->orders--;
    line_close(&order->line);
    LIST_REMOVE(order, link);
    free(order);
}

accel_status_t accel_order_check(const accel_order_t *order)
{
    accel_device_t *device = order->line.device;
    void *per_thread = device->backend->ordering->per_thread_queue;

    if (per_thread && order->line.queue == per_thread &&
        !pthread_equal(order->creator, pthread_self()))
        return accel_fail(ACCEL_ERR_ARGUMENT, "the stream is another thread's default stream");
    if (!device->backend->is_alive(device))
        return accel_fail(ACCEL_ERR_ARGUMENT, "the stream's context has been destroyed");
    return ACCEL_OK;
}

accel_device_t *accel_order_device(const accel_order_t *order)
{
    return order->line.device;
}

accel_line_t *accel_order_line(accel_order_t *order)
{
    return &order->line;
}

accel_ferry_t *accel_order_ferry(const accel_order_t *order)
{
    return order->ferry;
}

bool accel_order_may_park(const accel_order_t *order, size_t own_parts)
{
    const accel_device_t *device = order->line.device;

    return !device->shares_work_queue || (device->open_parts == device->ferried_parts + own_parts &&
                                          accel_unopened_transfers == 0);
}

void accel_order_begin_posting(const accel_order_t *order, const char *cause)
{
    accel_posting = (accel_posting_t){.device = order->line.device, .cause = cause};
}

void accel_order_end_posting(void)
{
    accel_posting = (accel_posting_t){0};
}
