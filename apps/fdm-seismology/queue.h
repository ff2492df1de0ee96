/*
 * A rank's one stream of device work, and the clock that tells where the time goes.
 *
 * Work is followed by a mark that names its phase. The host charges each phase as it sees the marks
 * go by, so it can time work that it gave out long before, and need not stop between phases.
 */
#ifndef FDM_QUEUE_H
#define FDM_QUEUE_H

#include "device_kernel.h"
#include "layout.h"
#include "timers.h"

enum phase {
    PHASE_VELOCITY,
    PHASE_STRESS,
    PHASE_MARSHALLING,
    PHASE_COPIES,
    PHASE_MPI,
    PHASE_POINTS,
    PHASE_OUTPUT,
    PHASES
};

enum {
    QUEUE_MARKS = 256
};

struct queue {
    device_t *device;
    device_stream_t *stream;
    int lanes; /* above 1, a work item takes a whole row */

    timers_t timers;
    struct {
        device_event_t *event;
        enum phase phase;
    } marks[QUEUE_MARKS];
    unsigned long marks_made, marks_seen;
};

void queue_open(struct queue *queue, device_t *device, int lanes);
void queue_close(struct queue *queue);

/* For a kernel that goes along rows in steps of work_items_along(X), over `size` cells. */
void queue_launch_rows(struct queue *queue, device_kernel_t *kernel, const int *size,
                       const device_argument_t *arguments, int argument_count);

/* The work since the last mark belongs to `phase`. */
void queue_mark(struct queue *queue, enum phase phase);
/* Waits until all marked work is done. */
void queue_finish(struct queue *queue);

/* The host's time since the queue was finished, or since the last such call, belongs to `phase`. */
void queue_charge(struct queue *queue, enum phase phase);
/* Sets all phases to 0, and the clock going. */
void queue_restart_clock(struct queue *queue);

#define ARGUMENTS(...)                                                                             \
    (const device_argument_t[]){__VA_ARGS__},                                                      \
        sizeof((device_argument_t[]){__VA_ARGS__}) / sizeof(device_argument_t)

#endif
