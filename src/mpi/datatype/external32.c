#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/external32.h"
#include "mpi/datatype/type_layout.h"
#include "util/big_endian.h"

/* For host memory with gaps: small enough to stay in the cache. */
#define HOST_WINDOW ((size_t) 32 << 10)

/* Signatures */

/* How one element of a builtin type is made up. */
typedef struct {
    number_format_t format;
    int numbers;
} builtin_t;

static builtin_t describe(MPI_Datatype datatype)
{
    unsigned size = MPIR_Datatype_get_basic_size(datatype);

    switch (datatype) {
    case MPI_LONG:
        return (builtin_t){{NUMBER_SIGNED, size, 4}, 1};
    case MPI_UNSIGNED_LONG:
        return (builtin_t){{NUMBER_BITS, size, 4}, 1};
    case MPI_WCHAR:
        return (builtin_t){{NUMBER_BITS, size, 2}, 1};
    case MPI_LONG_DOUBLE:
        return (builtin_t){{NUMBER_LONG_DOUBLE, size, 16}, 1};
    case MPI_C_LONG_DOUBLE_COMPLEX:
    case MPI_CXX_LONG_DOUBLE_COMPLEX:
        return (builtin_t){{NUMBER_LONG_DOUBLE, size / 2, 16}, 2};
    case MPI_C_FLOAT_COMPLEX:
    case MPI_C_DOUBLE_COMPLEX:
    case MPI_CXX_FLOAT_COMPLEX:
    case MPI_CXX_DOUBLE_COMPLEX:
    case MPI_COMPLEX:
    case MPI_DOUBLE_COMPLEX:
    case MPI_COMPLEX8:
    case MPI_COMPLEX16:
    case MPI_COMPLEX32:
    case MPI_2INT:
    case MPI_2INTEGER:
    case MPI_2REAL:
    case MPI_2DOUBLE_PRECISION:
        return (builtin_t){{NUMBER_BITS, size / 2, size / 2}, 2};
    default:
        return (builtin_t){{NUMBER_BITS, size, size}, 1};
    }
}

static members_t members_of_pair(MPI_Datatype pair)
{
    static const int ones[] = {1, 1};
    static const struct {
        MPI_Datatype pair, types[2];
    } pairs[] = {
        {MPI_FLOAT_INT, {MPI_FLOAT, MPI_INT}},
        {MPI_DOUBLE_INT, {MPI_DOUBLE, MPI_INT}},
        {MPI_LONG_INT, {MPI_LONG, MPI_INT}},
        {MPI_SHORT_INT, {MPI_SHORT, MPI_INT}},
        {MPI_LONG_DOUBLE_INT, {MPI_LONG_DOUBLE, MPI_INT}},
    };

    for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
        if (pairs[i].pair == pair)
            return (members_t){.count = 2,
                               .lengths.narrow = ones,
                               .displacements.narrow = ones,
                               .types = pairs[i].types};
    }
    accel_die("datatype %#x has no signature", pair);
}

/* A signature is some repeats of a builtin type, or of a sequence of members. */
typedef struct {
    MPI_Aint repeats;
    MPI_Datatype builtin; /* or MPI_DATATYPE_NULL */
    members_t members;
} signature_t;

/* The datatype must not be empty. */
static signature_t signature_of(MPI_Datatype datatype)
{
    const MPI_Aint size = type_size(datatype);
    MPIR_Datatype *type;

    while ((type = type_object(datatype))) {
        if (HANDLE_IS_BUILTIN(type->basic_type))
            datatype = type->basic_type;
        else if (has_contents(type) && type->contents->combiner != MPI_COMBINER_STRUCT)
            datatype = contents_of(type).types[0];
        else
            break;
    }

    signature_t signature = {.repeats = size / type_size(datatype),
                             .builtin = type ? MPI_DATATYPE_NULL : datatype};
    if (type)
        signature.members = has_contents(type) ? members_of(type) : members_of_pair(datatype);
    return signature;
}

/* NOLINTNEXTLINE(misc-no-recursion): datatypes nest */
MPI_Aint MPIR_Accel_external_size(MPI_Datatype datatype)
{
    if (type_size(datatype) == 0)
        return 0;

    const signature_t signature = signature_of(datatype);
    MPI_Aint size = 0;

    if (signature.builtin != MPI_DATATYPE_NULL) {
        const builtin_t builtin = describe(signature.builtin);

        size = builtin.numbers * builtin.format.external_size;
    }
    for (size_t i = 0; i < signature.members.count; i++) {
        const member_t member = member_of(&signature.members, i);

        size += member.length * MPIR_Accel_external_size(member.datatype);
    }
    return signature.repeats * size;
}

/* Windows: the part of a side's packed form that the host has at hand. */

typedef struct {
    MPIR_Accel_side_t *side;
    layout_t layout;     /* if it is host memory */
    accel_stage_t stage; /* empty if the window is the program's own memory */
    size_t capacity;
    size_t moved;     /* bytes between the stage and the side so far */
    char *next, *end; /* what is left to read, or the room to write */
} window_t;

static accel_status_t window_open(window_t *window, MPIR_Accel_side_t *side, bool is_read)
{
    const size_t size = side->span.size;

    *window = (window_t){.side = side};
    if (side->buffer.device) {
        window->capacity = MPL_MIN(size, accel_chunk_size(&side->buffer, size));
        accel_stage_now(&side->buffer, is_read ? PINNED_FOR_SEND : PINNED_FOR_RECV,
                        window->capacity, &window->stage);
    } else if (side->span.has_gaps) {
        accel_status_t status =
            MPIR_Accel_layout_of(side->buf, side->count, side->datatype, &window->layout);

        if (status != ACCEL_OK)
            return status;
        window->capacity = MPL_MIN(size, HOST_WINDOW);
        window->stage.host = accel_malloc(window->capacity);
    } else {
        window->next = side->span.start;
        window->end = window->next + size;
        return ACCEL_OK;
    }
    window->next = window->stage.host;
    window->end = window->next + (is_read ? 0 : window->capacity);
    return ACCEL_OK;
}

static accel_status_t window_move(window_t *window, accel_direction_t direction, char *host,
                                  size_t size)
{
    size_t offset = window->moved;

    window->moved += size;
    if (window->side->buffer.device)
        return accel_copy(&window->side->buffer, direction, offset, host, size);
    layout_copy(&window->layout, direction == ACCEL_TO_HOST, offset, size, host);
    return ACCEL_OK;
}

static accel_status_t window_refill(window_t *window)
{
    size_t kept = window->end - window->next;
    size_t size = MPL_MIN(window->capacity - kept, window->side->span.size - window->moved);

    if (!window->stage.host || size == 0)
        return accel_fail(ACCEL_ERR_MISMATCH, "the datatype's signature is longer than its size");
    window->next = memmove(window->stage.host, window->next, kept);
    window->end = window->next + kept + size;
    return window_move(window, ACCEL_TO_HOST, window->next + kept, size);
}

static accel_status_t window_flush(window_t *window)
{
    if (!window->stage.host || window->next == window->stage.host)
        return ACCEL_OK;

    size_t size = window->next - window->stage.host;
    window->next = window->stage.host;
    return window_move(window, ACCEL_TO_DEVICE, window->next, size);
}

/* Converting */

typedef struct {
    bool packs;
    window_t in, out;
    accel_status_t status;
} converter_t;

static void convert_numbers(converter_t *converter, number_format_t format, size_t count)
{
    const size_t in_size = converter->packs ? format.native_size : format.external_size;
    const size_t out_size = converter->packs ? format.external_size : format.native_size;
    window_t *in = &converter->in, *out = &converter->out;

    while (count > 0 && converter->status == ACCEL_OK) {
        size_t readable = (in->end - in->next) / in_size;
        size_t writable = (out->end - out->next) / out_size;
        size_t now = MPL_MIN(count, MPL_MIN(readable, writable));

        if (readable == 0)
            converter->status = window_refill(in);
        else if (writable == 0)
            converter->status = window_flush(out);
        else if (converter->packs)
            numbers_to_big_endian(format, out->next, in->next, now);
        else
            numbers_from_big_endian(format, out->next, in->next, now);
        in->next += now * in_size;
        out->next += now * out_size;
        count -= now;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): datatypes nest */
static void convert_elements(converter_t *converter, MPI_Datatype datatype, MPI_Aint count)
{
    if (count == 0 || type_size(datatype) == 0)
        return;

    const signature_t signature = signature_of(datatype);
    count *= signature.repeats;
    if (signature.builtin != MPI_DATATYPE_NULL) {
        const builtin_t builtin = describe(signature.builtin);

        convert_numbers(converter, builtin.format, count * builtin.numbers);
        return;
    }
    for (; count > 0 && converter->status == ACCEL_OK; count--) {
        for (size_t i = 0; i < signature.members.count; i++) {
            const member_t member = member_of(&signature.members, i);

            convert_elements(converter, member.datatype, member.length);
        }
    }
}

static accel_status_t convert(bool packs, MPIR_Accel_side_t *typed, MPIR_Accel_side_t *packed)
{
    converter_t converter = {.packs = packs};

    converter.status = window_open(&converter.in, packs ? typed : packed, true);
    if (converter.status == ACCEL_OK)
        converter.status = window_open(&converter.out, packs ? packed : typed, false);
    convert_elements(&converter, typed->datatype, typed->count);
    if (converter.status == ACCEL_OK)
        converter.status = window_flush(&converter.out);
    accel_stage_release(&converter.in.stage);
    accel_stage_release(&converter.out.stage);
    return converter.status;
}

accel_status_t MPIR_Accel_to_external32(MPIR_Accel_side_t *from, MPIR_Accel_side_t *to, size_t size)
{
    (void) size;
    return convert(true, from, to);
}

accel_status_t MPIR_Accel_from_external32(MPIR_Accel_side_t *from, MPIR_Accel_side_t *to,
                                          size_t size)
{
    (void) size;
    return convert(false, to, from);
}
