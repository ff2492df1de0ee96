#include "mpid/ch4/accel/rma/message.h"

#include "mpi/rma/elements.h"

static size_t payload_size_of(const order_t *order)
{
    if (!order->is_inline || order->has_failed || !action_gives(order->action))
        return 0;
    return order->action.kind == MPIR_ACCEL_COMPARE_AND_SWAP ? 2 * order->size : order->size;
}

static bool can_be_applied(const order_t *order)
{
    const action_t action = order->action;

    if (action.kind == MPIR_ACCEL_COMPARE_AND_SWAP &&
        (!order->is_inline || action.op != MPI_REPLACE))
        return false;
    if (!action_is_atomic(action))
        return !order->is_inline || order->size <= LARGEST_UPDATE;
    return order->size <= LARGEST_UPDATE &&
           MPIR_Accel_are_operands(order->size, action.element, action.op);
}

bool order_is_sound(const order_t *order, size_t payload_size)
{
    return order->action.kind <= MPIR_ACCEL_COMPARE_AND_SWAP && order->epoch <= EPOCH_PASSIVE &&
           order->target_size <= INT64_MAX && order->offset < order->target_size &&
           order->size > 0 && order->size <= order->target_size - order->offset &&
           payload_size == payload_size_of(order) && (order->has_failed || can_be_applied(order));
}
