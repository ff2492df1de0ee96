#include "queue.h"

enum {
    GROUP_SIZE = 128,
    WARP = 32,
    TILE_ROWS = 16,
    TILE_PLANES = 8
};

static const char *const phase_names[PHASES] = {
    [PHASE_VELOCITY] = "velocity computation", [PHASE_STRESS] = "stress computation",
    [PHASE_MARSHALLING] = "data marshalling",  [PHASE_COPIES] = "host-device copies",
    [PHASE_MPI] = "MPI communication",         [PHASE_POINTS] = "sources and receivers",
    [PHASE_OUTPUT] = "writing files",
};

void queue_open(struct queue *queue, device_t *device, int lanes)
{
    *queue =
        (struct queue){.device = device, .stream = device_stream_create(device), .lanes = lanes};
    for (int i = 0; i < QUEUE_MARKS; i++)
        queue->marks[i].event = device_event_create(device);
    queue_restart_clock(queue);
}

void queue_close(struct queue *queue)
{
    for (int i = 0; i < QUEUE_MARKS; i++)
        device_event_destroy(queue->marks[i].event);
    device_stream_destroy(queue->stream);
}

void queue_launch_rows(struct queue *queue, device_kernel_t *kernel, const int *size,
                       const device_argument_t *arguments, int argument_count)
{
    uint32_t items[AXES] = {size[X], size[Y], size[Z]};
    uint32_t group[AXES] = {1, 1, 1};

    if (queue->lanes > 1) {
        /* A tile whose planes stay in a core's cache. A CPU compiles anew for each shape. */
        items[X] = size[X] > 0;
        group[Y] = TILE_ROWS;
        group[Z] = TILE_PLANES;
    } else {
        /* A thin box gets a group as thin, so that few items are idle. */
        while (group[X] < items[X] && group[X] < WARP)
            group[X] *= 2;
        while (group[Y] < items[Y] && group[X] * group[Y] < GROUP_SIZE)
            group[Y] *= 2;
        while (group[Z] < items[Z] && group[Z] < WARP &&
               group[X] * group[Y] * group[Z] < GROUP_SIZE)
            group[Z] *= 2;
    }
    device_launch_3d(kernel, items, group, arguments, argument_count, queue->stream);
}

/* The clock learns only afterwards what it was running for. */
void queue_charge(struct queue *queue, enum phase phase)
{
    queue->timers.current = phase;
    timers_enter(&queue->timers, TIMERS_NO_PHASE);
}

void queue_restart_clock(struct queue *queue)
{
    timers_init(&queue->timers, phase_names, PHASES);
    timers_enter(&queue->timers, TIMERS_NO_PHASE);
}

static device_event_t *oldest_event(const struct queue *queue)
{
    return queue->marks[queue->marks_seen % QUEUE_MARKS].event;
}

static void pass_mark(struct queue *queue)
{
    device_event_wait(oldest_event(queue));
    queue_charge(queue, queue->marks[queue->marks_seen++ % QUEUE_MARKS].phase);
}

void queue_mark(struct queue *queue, enum phase phase)
{
    if (queue->marks_made - queue->marks_seen == QUEUE_MARKS)
        pass_mark(queue);

    unsigned long slot = queue->marks_made++ % QUEUE_MARKS;
    queue->marks[slot].phase = phase;
    device_event_record(queue->marks[slot].event, queue->stream);

    while (queue->marks_seen < queue->marks_made && device_event_test(oldest_event(queue)))
        pass_mark(queue);
}

void queue_finish(struct queue *queue)
{
    while (queue->marks_seen < queue->marks_made)
        pass_mark(queue);
}
