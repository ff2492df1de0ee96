#include "progress.h"

#include <sys/param.h>

/*
 * A thread that asks about a copy still on the link moves its middle meanwhile, or the memcpy
 * would add to the modelled time. Both edges stay behind until the copy finishes.
 */
#define EDGE ((size_t) 4 << 10)
#define SLICE ((size_t) 64 << 10)

/* Work that takes no time fails its first poll if that comes this soon: callers must loop. */
#define FIRST_POLL_WINDOW 100000000

static size_t middle_size(const struct op *op)
{
    size_t size = op->transfer.end - op->transfer.begin;

    return size > 2 * EDGE ? size - 2 * EDGE : 0;
}

static bool all_done(const struct op_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!list->ops[i]->done)
            return false;
    }
    return true;
}

/*
 * Something that the listed operations depend on and that can be worked on now. Otherwise NULL,
 * with `wake` lowered to the time at which that changes. Each level of the recursion is at the
 * head of another stream, which bounds its depth.
 */
/* NOLINTNEXTLINE(misc-no-recursion) */
static struct op *find_work(const struct op_list *list, nanoseconds now, nanoseconds *wake)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->ops[i]->done)
            continue;

        struct op *head = list->ops[i]->stream->head;
        if (!all_done(&head->after)) {
            struct op *earlier = find_work(&head->after, now, wake);
            if (earlier)
                return earlier;
        } else if (head->scheduled && !head->moving) {
            if (head->finish <= now || head->moved_early < middle_size(head))
                return head;
            *wake = MIN(*wake, head->finish);
        }
    }
    return NULL;
}

static void move_unlocked(struct op *op, size_t begin, size_t end)
{
    if (begin == end)
        return;
    op->moving = true;
    driver_unlock();
    transfer_move(&op->transfer, begin, end);
    driver_lock();
    op->moving = false;
}

static void run_unlocked(struct op *op)
{
    op->moving = true;
    driver_unlock();
    launch_run(op->launch);
    driver_lock();
    op->moving = false;
}

/* Catches up with the link, and then moves one slice more. */
static void move_early(struct op *op, nanoseconds now)
{
    size_t middle = middle_size(op), first = op->transfer.begin + EDGE;
    double elapsed = now > op->start ? (double) (now - op->start) / (double) op->duration : 0;
    size_t carried = (size_t) (elapsed * (double) middle);
    size_t target = MIN(MAX(carried, op->moved_early) + SLICE, middle);

    move_unlocked(op, first + op->moved_early, first + target);
    op->moved_early = target;
}

static void finish(struct op *op)
{
    size_t begin = op->transfer.begin;

    if (op->launch)
        run_unlocked(op);
    if (op->moved_early > 0) {
        move_unlocked(op, begin, begin + EDGE);
        begin += EDGE + op->moved_early;
    }
    move_unlocked(op, begin, op->transfer.end);
    timeline_retire(op);
}

static bool fails_first_poll(struct op *op, nanoseconds now)
{
    bool first = !op->polled;

    op->polled = true;
    return first && (op->launch || op->transfer.end > 0) && op->duration == 0 &&
           now < op->finish + FIRST_POLL_WINDOW;
}

static CUresult drive(struct op_list *awaited, bool may_wait)
{
    while (!all_done(awaited) && driver_sticky_error() == CUDA_SUCCESS) {
        nanoseconds now = driver_now(), wake = NEVER;
        timeline_schedule(now);

        struct op *op = find_work(awaited, now, &wake);
        if (!may_wait && (!op || fails_first_poll(op, now)))
            return CUDA_ERROR_NOT_READY;
        if (!op) {
            driver_pause(wake);
            continue;
        }

        bool due = op->finish <= now;
        if (due)
            finish(op);
        else
            move_early(op, now);
        driver_wake_all();
        if (!due && !may_wait)
            return CUDA_ERROR_NOT_READY;
    }
    return driver_sticky_error();
}

CUresult progress_wait(struct op_list awaited)
{
    CUresult result = drive(&awaited, true);

    op_list_release(&awaited);
    return result;
}

CUresult progress_poll(struct op_list awaited)
{
    CUresult result = drive(&awaited, false);

    op_list_release(&awaited);
    return result;
}
