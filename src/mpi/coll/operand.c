#include "mpiimpl.h"

#include "mpi/coll/operand.h"
#include "mpi/datatype/contents.h"
#include "mpi/datatype/span.h"
#include "mpi/datatype/tags.h"
#include "mpi/datatype/type_layout.h"
#include "mpi/errhan/error_code.h"

typedef MPIR_Accel_coll_arg_t arg_t;

/* Tagged buffers */

static accel_status_t address_of_cl_mem(void **buf, intptr_t offset)
{
    size_t size;
    accel_status_t status = accel_opencl_address(*buf, buf, &size);

    if (status == ACCEL_ERR_TRANSFER) {
        *buf = (void *) accel_opencl_lost_address();
        status = ACCEL_OK;
    }
    if (status == ACCEL_OK)
        *buf = (void *) ((uintptr_t) *buf + (uintptr_t) offset);
    return status;
}

/* The w forms wait for their validation, as their arrays cannot be read yet. */
static accel_status_t translate(arg_t *arg)
{
    const MPIR_Accel_tags_t tags = MPIR_Accel_tags_of(arg->types ? NULL : derived_type(arg->type));

    if (!tags.is_cl_mem || !arg->buf || (!arg->counts && arg->count <= 0))
        return ACCEL_OK;
    return address_of_cl_mem(&arg->buf, tags.cl_offset);
}

int MPIR_Accel_coll_translate(MPIR_Accel_coll_t *coll)
{
    accel_status_t status = ACCEL_OK;

    if (coll->kind != MPIR_ACCEL_REDUCE_LOCAL &&
        (!coll->comm || MPIR_Object_get_ref(coll->comm) <= 0))
        return MPI_SUCCESS;
    if (coll_uses_send(coll))
        status = translate(&coll->send);
    if (status == ACCEL_OK && coll_uses_recv(coll))
        status = translate(&coll->recv);
    if (coll_reduces(coll) && HANDLE_IS_BUILTIN(coll->op))
        coll->send.type = coll->recv.type = MPIR_Accel_untagged(coll->recv.type);
    return MPIR_Accel_error_code(status);
}

static MPIR_Accel_tags_t tags_of(block_t block)
{
    return MPIR_Accel_tags_of(type_object(block.type));
}

static accel_status_t translate_each(operand_t *operand, arg_t *arg)
{
    operand->displs = accel_zalloc(operand->role.blocks * sizeof(MPI_Aint));
    for (int i = 0; i < operand->role.blocks; i++) {
        const block_t block = operand_block(operand, arg, i);

        if (block.count > 0)
            operand->displs[i] = arg->displs[i] + tags_of(block).cl_offset;
    }
    arg->displs = operand->displs;
    return address_of_cl_mem(&arg->buf, 0);
}

/* Blocks */

bool MPIR_Accel_derived_type_is_empty(MPI_Datatype datatype)
{
    const MPIR_Datatype *type = derived_type(datatype);

    return type && type->size == 0;
}

block_t operand_block(const operand_t *operand, const arg_t *arg, int index)
{
    const MPI_Datatype type = arg->types ? arg->types[index] : arg->type;
    const MPI_Aint count = arg->displs ? arg->counts[index] : operand->role.count;

    if (count == 0 || (operand->absent && operand->absent[index]) || type_size(type) == 0)
        return (block_t){.type = MPI_BYTE};

    const uintptr_t steps = arg->displs ? arg->displs[index] : index * count;
    const uintptr_t step = arg->types ? 1 : type_extent(type);
    return (block_t){(void *) ((uintptr_t) arg->buf + steps * step), count, type};
}

static accel_status_t locate(const operand_t *operand, accel_data_t *data)
{
    const block_t *anchor = &operand->anchor;
    accel_status_t status;

    if (operand->is_tagged) {
        memcpy(data->queues, tags_of(*anchor).queues, sizeof(data->queues));
        status = accel_locate(anchor->buf, &data->place);
    } else {
        status = MPIR_Accel_locate_element(anchor->buf, type_object(anchor->type), data);
    }
    /* Pinned memory only has a queue to wait for, which is a waiter's job. */
    if (status == ACCEL_OK && data->place.backend && data->place.is_host)
        data->place.backend = NULL;
    return accel_data_lose(data, anchor->buf, status);
}

/* Blocks of one datatype are taken to be host memory if the first is. Should they not be, MPICH's
 * algorithms still work, since each of their messages is located. */
static accel_status_t find_anchor(operand_t *operand, arg_t *arg)
{
    accel_status_t status = ACCEL_OK;
    int tagged = 0, untagged = 0;

    for (int i = 0; i < operand->role.blocks && status == ACCEL_OK; i++) {
        const block_t block = operand_block(operand, arg, i);

        if (block.count == 0)
            continue;
        operand->is_tagged = tags_of(block).is_cl_mem;
        tagged += operand->is_tagged;
        untagged += !operand->is_tagged;
        if (!operand_is_device(operand)) {
            operand->anchor = block;
            status = operand->is_tagged ? ACCEL_OK : locate(operand, &operand->data);
        }
        if (!arg->types)
            break;
    }
    /* A displacement may have taken that block out of its allocation altogether. */
    if (status == ACCEL_OK && tagged == 0 && untagged > 0 && !operand_is_device(operand) &&
        arg->buf && arg->buf != operand->anchor.buf) {
        operand->anchor.buf = arg->buf;
        status = locate(operand, &operand->data);
    }
    if (status != ACCEL_OK || tagged == 0)
        return status;
    if (untagged > 0)
        return accel_fail(ACCEL_ERR_ARGUMENT, "some datatypes of one buffer say that it is a "
                                              "cl_mem, and others do not");
    if (!arg->buf)
        return accel_fail(ACCEL_ERR_BUFFER, "the cl_mem is null");

    const intptr_t offset = arg->types ? 0 : tags_of(operand->anchor).cl_offset;
    if (arg->types)
        status = translate_each(operand, arg);
    operand->anchor.buf = (void *) ((uintptr_t) arg->buf - (uintptr_t) offset);
    return status == ACCEL_OK ? locate(operand, &operand->data) : status;
}

static accel_status_t layout_of(block_t block, layout_t *layout)
{
    MPI_Aint size;

    if (__builtin_mul_overflow(block.count, type_size(block.type), &size))
        return accel_fail(ACCEL_ERR_BUFFER, "%jd elements run past the end of any allocation",
                          (intmax_t) block.count);
    return MPIR_Accel_layout_of(block.buf, block.count, block.type, layout);
}

static accel_status_t join_blocks(operand_t *operand, const arg_t *arg)
{
    layout_t *elements = accel_malloc(operand->role.blocks * sizeof(*elements));
    layout_member_t *members = accel_malloc(operand->role.blocks * sizeof(*members));
    accel_status_t status = ACCEL_OK;
    size_t count = 0;

    for (int i = 0; i < operand->role.blocks && status == ACCEL_OK; i++) {
        const block_t block = operand_block(operand, arg, i);

        if (block.count == 0)
            continue;
        status = layout_of(block, &elements[count]);
        if (status == ACCEL_OK)
            status = MPIR_Accel_element_layout(block.type, &elements[count]);
        members[count] = (layout_member_t){&elements[count], (intptr_t) block.buf, block.count,
                                           type_extent(block.type)};
        count++;
    }
    if (status == ACCEL_OK)
        operand->data.layout = layout_join(members, count);
    free(members);
    free(elements);
    return status;
}

static accel_status_t lay_out(operand_t *operand, const arg_t *arg)
{
    block_t all = {arg->buf, MPIR_AINT_MAX, arg->type};
    layout_t borrowed;

    if (arg->displs)
        return join_blocks(operand, arg);
    if (operand->role.count <= MPIR_AINT_MAX / operand->role.blocks)
        all.count = operand->role.count * operand->role.blocks;

    accel_status_t status = layout_of(all, &borrowed);
    if (status == ACCEL_OK)
        operand->data.layout = layout_retain(&borrowed);
    return status;
}

static accel_status_t span_of(block_t block, MPIR_Accel_span_t *span)
{
    return MPIR_Accel_span_of(block.buf, block.count, block.type, span);
}

/* Displacements may lead into other allocations, but no one block may leave its own. */
static accel_status_t check(operand_t *operand, const arg_t *arg)
{
    accel_status_t status = operand->data.is_lost ? ACCEL_OK : accel_data_check(&operand->data);
    MPIR_Accel_span_t span;

    if (status != ACCEL_ERR_BUFFER || !arg->displs || operand->is_tagged)
        return status;
    status = ACCEL_OK;
    for (int i = 0; i < operand->role.blocks && status == ACCEL_OK; i++)
        status = span_of(operand_block(operand, arg, i), &span);
    operand->data.may_scatter = true;
    return status == ACCEL_OK ? accel_data_check(&operand->data) : status;
}

/* Queues */

static bool names_no_other_queue(block_t block, block_t known)
{
    const MPIR_Accel_tags_t one = tags_of(block), other = tags_of(known);

    for (accel_api_t api = 0; api < ACCEL_API_COUNT; api++) {
        if (one.queues[api].is_set &&
            !(other.queues[api].is_set && other.queues[api].handle == one.queues[api].handle))
            return false;
    }
    return true;
}

/* By the time that a persistent call starts, any derived datatype may name any queue. */
static bool is_covered_by(block_t block, block_t known, bool is_persistent)
{
    return is_persistent ? MPIR_DATATYPE_IS_PREDEFINED(block.type) || block.type == known.type
                         : names_no_other_queue(block, known);
}

/* The block whose queues the operand's own buffer waits for. */
static block_t waited_for(const operand_t *operand)
{
    return operand_is_device(operand) ? operand->anchor : (block_t){.type = MPI_BYTE};
}

static bool is_covered(const operand_t *operand, block_t block, bool is_persistent)
{
    bool is_known = is_covered_by(block, waited_for(operand), is_persistent);

    for (int i = 0; i < operand->waiter_count && !is_known; i++)
        is_known = is_covered_by(block, operand->waiters[i].block, is_persistent);
    return is_known;
}

static accel_status_t add_waiters(operand_t *operand, const arg_t *arg, bool is_persistent)
{
    MPIR_Accel_span_t span;

    if (!arg->types && (operand_is_device(operand) || HANDLE_IS_BUILTIN(arg->type)))
        return ACCEL_OK;
    for (int i = 0; i < operand->role.blocks; i++) {
        const block_t block = operand_block(operand, arg, i);

        if (is_covered(operand, block, is_persistent))
            continue;

        accel_status_t status = span_of(block, &span);
        if (status != ACCEL_OK && status != ACCEL_ERR_TRANSFER)
            return status;
        if (is_persistent || status != ACCEL_OK || MPIR_Accel_span_is_device(&span)) {
            operand->waiters =
                accel_realloc(operand->waiters, (operand->waiter_count + 1) * sizeof(waiter_t));
            operand->waiters[operand->waiter_count++] = (waiter_t){.block = block};
            MPIR_Datatype_add_ref_if_not_builtin(block.type);
        }
    }
    return ACCEL_OK;
}

/* Operands */

accel_status_t operand_open(operand_t *operand, MPIR_Accel_coll_t *coll, bool is_send)
{
    arg_t *given = is_send ? &coll->send : &coll->recv;
    arg_t named = *given;

    operand->role = is_send ? coll_send_role(coll) : coll_recv_role(coll);
    if (operand->role.blocks == 0)
        return ACCEL_OK;
    if (coll_reduces(coll))
        named.type = coll->named_type;
    operand->absent = coll_absent_neighbors(coll, is_send);

    accel_status_t status = find_anchor(operand, &named);
    if (status != ACCEL_OK)
        operand->data.place.backend = NULL;
    if (operand_is_device(operand)) {
        MPIR_Datatype_add_ref_if_not_builtin(operand->anchor.type);
        given->buf = named.buf;
        given->displs = named.displs;
        status = lay_out(operand, &named);
        if (status == ACCEL_OK)
            status = check(operand, &named);
    }
    return status == ACCEL_OK ? add_waiters(operand, &named, coll->form == MPIR_ACCEL_PERSISTENT)
                              : status;
}

void operand_close(operand_t *operand)
{
    if (operand_is_device(operand))
        MPIR_Datatype_release_if_not_builtin(operand->anchor.type);
    for (int i = 0; i < operand->waiter_count; i++)
        MPIR_Datatype_release_if_not_builtin(operand->waiters[i].block.type);
    layout_release(&operand->data.layout);
    free(operand->waiters);
    free(operand->displs);
    free(operand->absent);
}

accel_status_t operand_refresh(operand_t *operand)
{
    accel_data_t data = operand->data;

    if (!operand_is_device(operand))
        return ACCEL_OK;

    accel_status_t status = locate(operand, &data);
    if (status == ACCEL_OK && !data.place.backend)
        return accel_fail(ACCEL_ERR_BUFFER, "the buffer is no longer device memory");
    data.may_scatter = operand->data.may_scatter;
    if (status == ACCEL_OK && !data.is_lost)
        status = accel_data_check(&data);
    if (status == ACCEL_OK)
        operand->data = data;
    return status;
}

accel_status_t operand_hold(operand_t *operand, bool is_awaited)
{
    accel_status_t status = ACCEL_OK;
    MPIR_Accel_span_t span;

    operand->data.is_awaited = is_awaited;
    if (operand_is_device(operand))
        status = accel_buffer_open(&operand->data, &operand->buffer);
    for (int i = 0; i < operand->waiter_count && status == ACCEL_OK; i++) {
        waiter_t *waiter = &operand->waiters[i];

        if (names_no_other_queue(waiter->block, waited_for(operand)))
            continue;
        status = span_of(waiter->block, &span);
        if (status == ACCEL_OK && MPIR_Accel_span_is_device(&span))
            status = accel_buffer_open(&span.data, &waiter->buffer);
    }
    return status;
}

void operand_drop(operand_t *operand)
{
    for (int i = 0; i < operand->waiter_count; i++)
        accel_buffer_close(&operand->waiters[i].buffer);
    if (operand->buffer.device)
        accel_buffer_close(&operand->buffer);
}

bool operand_test_ready(operand_t *operand, accel_status_t *status)
{
    bool is_over = accel_buffer_test_ready(&operand->buffer, status);

    for (int i = 0; i < operand->waiter_count && is_over && *status == ACCEL_OK; i++)
        is_over = accel_buffer_test_ready(&operand->waiters[i].buffer, status);
    return is_over;
}
