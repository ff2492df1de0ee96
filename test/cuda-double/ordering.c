#include "ordering.h"

#include "rules.h"
#include "timeline.h"

/* Operations that carry this mark precede the work that the last search asked about. */
static unsigned long long current_mark;

/* Going from a stream's head keeps the recursion as shallow as the streams are few. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void mark_through(const struct op_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        const struct op *last = list->ops[i];
        if (last->done)
            continue;
        for (struct op *op = last->stream->head; last->mark != current_mark; op = op->next) {
            if (op->mark == current_mark)
                continue;
            op->mark = current_mark;
            mark_through(&op->after);
        }
    }
}

static void mark_predecessors(const struct stream *stream)
{
    struct op_list direct = stream ? timeline_predecessors(stream) : (struct op_list){0};

    current_mark++;
    mark_through(&direct);
    op_list_release(&direct);
}

static bool precedes(const struct op *op, const struct stream *stream)
{
    if (op->stream == stream)
        return true;
    mark_predecessors(stream);
    return op->mark == current_mark;
}

void ordering_check_use(const struct region *region, const struct stream *stream)
{
    if (region && region->allocation && !precedes(region->allocation, stream))
        rule_broken(RULE_STREAM_ORDER, "%s: nothing orders this call after the allocation of %p",
                    driver_call()->name, (void *) region->device_base);
}

void ordering_limit_launch(struct launch *launch, const struct stream *stream)
{
    struct op_list allocations = timeline_pending_allocations();

    for (size_t i = 0; i < allocations.count; i++) {
        if (!precedes(allocations.ops[i], stream))
            launch_forbid(launch, allocations.ops[i]->allocates);
    }
    op_list_release(&allocations);
}

void ordering_check_free(struct region *region, const struct stream *stream)
{
    struct op_list pending = timeline_pending();

    mark_predecessors(stream);
    for (size_t i = 0; i < pending.count; i++) {
        const struct op *op = pending.ops[i];
        if (op->mark == current_mark)
            continue;
        if (op->launch)
            launch_forbid(op->launch, region);
        if (transfer_uses(&op->transfer, region))
            rule_broken(RULE_STREAM_ORDER, "%s: nothing orders this call after a transfer on %p",
                        driver_call()->name, (void *) region->device_base);
    }
    op_list_release(&pending);
}
