#include "random_type.h"

#include "generator.h"
#include "harness.h"
#include "type_builders.h"
#include "typemap.h"

#include <stdlib.h>

enum {
    MAX_DEPTH = 6,
    MAX_BLOCKS = 600,
    MAX_MEMBERS = 5,
    MAX_DIMENSIONS = 6,
    WIDEST_BLOCK = 3000,
    WIDE_ROW = 512, /* from which a library may prefer copies to kernels */
    FAR_AWAY = 1 << 20,
    /* A type's span may be this multiple of its size, and this much more. */
    SPAN_FACTOR = 12,
    SPAN_ALLOWANCE = 32 * KIB,
};

/* Whatever affects the signature is drawn from `shape`, and everything else from `place`. */
typedef struct {
    type_plan_t plan;
    generator_t shape;
    generator_t place;
    int leaf_choices;
    bool wide_rows;
    MPI_Aint alignment;
} maker_t;

/* Those that allow wider accesses come first. */
static const MPI_Datatype leaves[] = {
    MPI_C_DOUBLE_COMPLEX,
    MPI_LONG_DOUBLE,
    MPI_C_LONG_DOUBLE_COMPLEX,
    MPI_DOUBLE,
    MPI_INT64_T,
    MPI_INT,
    MPI_FLOAT,
    MPI_2INT,
    MPI_DOUBLE_INT,
    MPI_LONG_DOUBLE_INT,
    MPI_FLOAT_INT,
    MPI_LONG_INT,
    MPI_SHORT,
    MPI_SHORT_INT,
    MPI_CHAR,
    MPI_BYTE,
};

static const struct {
    int choices;
    MPI_Aint alignment;
} leaf_sets[] = {{3, 16}, {5, 8}, {12, 4}, {14, 2}, {COUNT_OF(leaves), 1}, {COUNT_OF(leaves), 1}};

MPI_Datatype random_leaf(uint64_t seed)
{
    return leaves[pattern_word(seed, 0) % COUNT_OF(leaves)];
}

static MPI_Datatype make(maker_t *maker, int depth, size_t size);

static bool large_form(maker_t *maker)
{
    return draw_one_in(&maker->place, 4);
}

static MPI_Aint aligned(const maker_t *maker, MPI_Aint bytes)
{
    return (bytes + maker->alignment - 1) / maker->alignment * maker->alignment;
}

static typemap_range_t range_of(MPI_Datatype type, MPI_Count count)
{
    typemap_t *map = typemap_of(type);
    typemap_range_t range = typemap_range(map, count);
    typemap_free(map);
    return range;
}

static MPI_Aint span_of(MPI_Datatype type, MPI_Count count)
{
    typemap_range_t range = range_of(type, count);
    return range.end - range.start;
}

/* After a block of `width`, in multiples of `unit`. */
static MPI_Aint draw_gap(maker_t *maker, MPI_Aint width, MPI_Aint unit)
{
    if (maker->plan.may_overlap && draw_one_in(&maker->place, 3))
        return -draw_between(&maker->place, 0, width / unit) * unit;
    if (draw_one_in(&maker->place, 6))
        return 0;
    return draw_between(&maker->place, 1, draw_one_in(&maker->place, 4) ? width / unit + 1 : 3) *
           unit;
}

static MPI_Aint draw_stride(maker_t *maker, MPI_Aint width, MPI_Aint unit)
{
    MPI_Aint stride = width + draw_gap(maker, width, unit);
    return draw_one_in(&maker->place, 4) ? -stride : stride;
}

static MPI_Datatype resized_to_fit(maker_t *maker, MPI_Datatype type)
{
    MPI_Aint lower_bound = draw_between(&maker->place, -4, 4) * maker->alignment;
    MPI_Aint extent = draw_stride(maker, aligned(maker, span_of(type, 1)), maker->alignment);
    return build_resized(type, lower_bound, extent, large_form(maker));
}

/* Makes sure that consecutive instances keep clear of each other. */
static MPI_Datatype repeatable(maker_t *maker, MPI_Datatype type)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    if (maker->plan.may_overlap || labs(extent) >= span_of(type, 1))
        return type;
    return resized_to_fit(maker, type);
}

static MPI_Datatype maybe_wrapped(maker_t *maker, MPI_Datatype type)
{
    switch (draw(&maker->place, 14)) {
    case 0:
        return build_dup(type);
    case 1:
    case 2:
        return resized_to_fit(maker, type);
    case 3:
        return build_resized(type, 0, draw_between(&maker->place, -1, 2) * maker->alignment,
                             large_form(maker));
    default:
        return type;
    }
}

/* Starts for blocks of these widths: evenly spaced, nearly so, in even groups, or anyhow. */
static void draw_starts(maker_t *maker, int count, const MPI_Count *widths, MPI_Aint unit,
                        MPI_Count *starts)
{
    enum {
        EVEN,
        ONE_FLAW,
        GROUPED,
        UNEVEN,
        SHUFFLED,
        STYLE_COUNT
    };
    if (count == 0)
        return;
    int style = (int) draw(&maker->place, STYLE_COUNT);
    int flaw = draw_one_in(&maker->place, 2) ? count - 1 : (int) draw(&maker->place, count);
    int group = (int) draw_between(&maker->place, 2, 4);
    bool backwards = draw_one_in(&maker->place, 4);
    MPI_Aint gap = draw_gap(maker, widths[0], unit);

    int order[MAX_BLOCKS];
    for (int i = 0; i < count; i++) {
        int other = style == SHUFFLED ? (int) draw(&maker->place, i + 1) : i;
        order[i] = other == i ? 0 : order[other];
        order[other] = backwards ? count - 1 - i : i;
    }

    MPI_Aint next = draw_between(&maker->place, -8, 8) * unit;
    for (int i = 0; i < count; i++) {
        if ((style == ONE_FLAW && i == flaw) || (style == GROUPED && i % group == 0))
            next += unit;
        starts[order[i]] = next;
        next +=
            widths[order[i]] + (style >= UNEVEN ? draw_gap(maker, widths[order[i]], unit) : gap);
    }
}

/* `members` has one type for each block of a struct, and otherwise one for all. */
static MPI_Datatype placed_list(maker_t *maker, list_form_t form, int count,
                                const MPI_Count *lengths, MPI_Datatype *members)
{
    bool in_bytes = form != LIST_INDEXED && form != LIST_INDEXED_BLOCK;
    MPI_Count widths[MAX_BLOCKS] = {0}, leads[MAX_BLOCKS] = {0}, places[MAX_BLOCKS] = {0};
    typemap_t *map = NULL;
    for (int i = 0; i < count; i++) {
        if (i == 0 || (form == LIST_STRUCT && members[i] != members[i - 1])) {
            if (map)
                typemap_free(map);
            map = typemap_of(members[i]);
        }
        typemap_range_t range = typemap_range(map, lengths[i]);
        widths[i] = in_bytes ? aligned(maker, range.end - range.start) : lengths[i];
        leads[i] = in_bytes ? range.start : 0;
    }
    if (map)
        typemap_free(map);

    draw_starts(maker, count, widths, in_bytes ? maker->alignment : 1, places);
    for (int i = 0; i < count; i++) {
        places[i] -= leads[i];
        if (lengths[i] == 0 && draw_one_in(&maker->place, 4))
            places[i] = draw_between(&maker->place, -FAR_AWAY, FAR_AWAY);
    }
    return build_list(form, count, lengths, places, members, large_form(maker));
}

static MPI_Datatype list_of_one_type(maker_t *maker, list_form_t form, int count,
                                     const MPI_Count *lengths, MPI_Datatype member)
{
    MPI_Datatype members[MAX_BLOCKS] = {member};
    for (int i = 0; i < count; i++)
        members[i] = member;
    MPI_Datatype list = placed_list(maker, form, count, lengths, members);
    type_release(member);
    return list;
}

static MPI_Datatype placed_subarray(maker_t *maker, int count, const MPI_Count *lengths,
                                    MPI_Datatype member)
{
    MPI_Count sizes[MAX_DIMENSIONS], starts[MAX_DIMENSIONS];
    for (int i = 0; i < count; i++) {
        sizes[i] = lengths[i] + draw_between(&maker->place, 0, count > 3 ? 1 : 3);
        starts[i] = draw_between(&maker->place, 0, sizes[i] - lengths[i]);
    }
    int order = draw_one_in(&maker->place, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    return build_subarray(count, sizes, lengths, starts, order, repeatable(maker, member),
                          large_form(maker));
}

/* The columns of a matrix, which interleave because their extent is that of one entry. */
static MPI_Datatype transposed(maker_t *maker, MPI_Count columns, MPI_Count rows,
                               MPI_Datatype member)
{
    MPI_Aint step = draw_stride(maker, aligned(maker, span_of(member, 1)), maker->alignment);
    MPI_Aint pitch = draw_stride(maker, columns * labs(step), maker->alignment);
    MPI_Datatype column = build_hvector(rows, 1, pitch, member, large_form(maker));
    column = build_resized(column, 0, step, large_form(maker));
    return build_contiguous(columns, column, large_form(maker));
}

/* `count` blocks of `length` members, by any constructor that can say so. */
static MPI_Datatype equal_blocks(maker_t *maker, int count, MPI_Count length, MPI_Datatype member)
{
    int way = (int) draw(&maker->place, 16);
    if (way < 2)
        return transposed(maker, count, length, member);
    if (way < 4 && count > 0 && length > 0)
        return placed_subarray(maker, 2, (MPI_Count[]){count, length}, member);
    if (way < 7) {
        member = length > 1 ? repeatable(maker, member) : member;
        MPI_Aint width = aligned(maker, span_of(member, length));
        MPI_Aint stride = draw_stride(maker, width, maker->alignment);
        return build_hvector(count, length, stride, member, large_form(maker));
    }

    member = repeatable(maker, member);
    if (way < 10) {
        MPI_Count stride = draw_stride(maker, length, 1);
        return build_vector(count, length, stride, member, large_form(maker));
    }
    if (way < 11)
        return build_contiguous(count * length, member, large_form(maker));

    MPI_Count lengths[MAX_BLOCKS] = {length};
    for (int i = 0; i < count; i++)
        lengths[i] = length;
    return list_of_one_type(maker, draw(&maker->place, LIST_FORM_COUNT), count, lengths, member);
}

/* Outer levels are mostly narrow, so that something of the size is left for inner ones. */
static int draw_count(maker_t *maker, int depth, size_t size)
{
    if (draw_one_in(&maker->shape, 60))
        return 0;
    long most = depth == 1 || draw_one_in(&maker->shape, 5) ? (long) size / 16 : 4;
    most = most < 3 ? 3 : most > MAX_BLOCKS ? MAX_BLOCKS : most;
    return (int) draw_between(&maker->shape, draw_one_in(&maker->shape, 6) ? 1 : 2, most);
}

static MPI_Count draw_length(maker_t *maker, size_t zero_odds)
{
    if (draw_one_in(&maker->shape, zero_odds))
        return 0;
    return draw_one_in(&maker->shape, 2) ? 1 : draw_between(&maker->shape, 1, 4);
}

static MPI_Datatype make_equal_blocks(maker_t *maker, int depth, size_t size)
{
    int count = draw_count(maker, depth, size);
    MPI_Count length = draw_length(maker, 60);
    return equal_blocks(maker, count, length, make(maker, depth - 1, size / (count * length + 1)));
}

static MPI_Datatype make_unequal_blocks(maker_t *maker, int depth, size_t size)
{
    static const list_form_t forms[] = {LIST_INDEXED, LIST_HINDEXED, LIST_STRUCT};
    int count = draw_count(maker, depth, size / 2);
    MPI_Count lengths[MAX_BLOCKS] = {0}, total = 1;
    for (int i = 0; i < count; i++)
        total += lengths[i] = draw_length(maker, 6);

    MPI_Datatype member = repeatable(maker, make(maker, depth - 1, size / total));
    return list_of_one_type(maker, forms[draw(&maker->place, COUNT_OF(forms))], count, lengths,
                            member);
}

static MPI_Datatype make_struct(maker_t *maker, int depth, size_t size)
{
    int count = (int) draw_between(&maker->shape, 1, MAX_MEMBERS);
    MPI_Count lengths[MAX_MEMBERS];
    MPI_Datatype members[MAX_MEMBERS];
    for (int i = 0; i < count; i++) {
        lengths[i] = draw_length(maker, 8);
        int member_depth = (int) draw(&maker->shape, depth);
        members[i] = make(maker, member_depth, size / (count * lengths[i] + 1));
        if (draw_one_in(&maker->shape, 12))
            members[i] = build_contiguous(0, members[i], large_form(maker));
        if (lengths[i] > 1)
            members[i] = repeatable(maker, members[i]);
    }
    MPI_Datatype type = placed_list(maker, LIST_STRUCT, count, lengths, members);
    for (int i = 0; i < count; i++)
        type_release(members[i]);
    return type;
}

static MPI_Datatype make_subarray(maker_t *maker, int depth, size_t size)
{
    int count = (int) draw_between(&maker->shape, 1, MAX_DIMENSIONS);
    MPI_Count lengths[MAX_DIMENSIONS];
    for (int i = 0; i < count; i++) {
        lengths[i] = draw_between(&maker->shape, size < 8 ? 1 : 2, size < 64 ? 2 : 12 / count + 1);
        size /= lengths[i];
    }
    return placed_subarray(maker, count, lengths, make(maker, depth - 1, size));
}

static MPI_Datatype make_darray(maker_t *maker, int depth, size_t size)
{
    static const int distributions[] = {MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_BLOCK,
                                        MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
    generator_t *shape = &maker->shape;
    darray_t array = {.processes = 1,
                      .dimensions = (int) draw_between(shape, 1, DARRAY_DIMENSIONS)};
    for (int i = 0; i < array.dimensions; i++) {
        int distribution = distributions[draw(shape, COUNT_OF(distributions))];
        int grid = distribution == MPI_DISTRIBUTE_NONE ? 1 : (int) draw_between(shape, 1, 3);
        int length = (int) draw_between(shape, grid, size < 64 ? grid + 2 : 30 / array.dimensions);
        int share = (length - 1) / grid + 1;

        array.sizes[i] = length;
        array.distributions[i] = distribution;
        array.grid[i] = grid;
        array.processes *= grid;
        if (distribution == MPI_DISTRIBUTE_NONE || draw_one_in(shape, 3))
            array.blocks[i] = MPI_DISTRIBUTE_DFLT_DARG;
        else if (distribution == MPI_DISTRIBUTE_BLOCK)
            array.blocks[i] = share + (int) draw(shape, 2);
        else
            array.blocks[i] = (int) draw_between(shape, 1, 4);
        size /= share;
    }
    array.rank = (int) draw(shape, array.processes);
    array.order = draw_one_in(&maker->place, 2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
    MPI_Datatype member = repeatable(maker, make(maker, depth - 1, size));
    return build_darray(&array, member, large_form(maker));
}

/* A predefined type, or a wide block of one. */
static MPI_Datatype make_leaf(maker_t *maker, size_t size)
{
    MPI_Datatype leaf = leaves[draw(&maker->shape, maker->leaf_choices)];
    if (maker->plan.leaf)
        leaf = maker->plan.leaf;

    int leaf_size;
    MPI_Type_size(leaf, &leaf_size);
    long most = (long) (size < WIDEST_BLOCK ? size : WIDEST_BLOCK) / leaf_size;
    if (maker->wide_rows)
        most = 2 * (WIDE_ROW / leaf_size + 1);
    else if (most < 2 || draw_one_in(&maker->shape, 2))
        return leaf;
    return build_contiguous(draw_between(&maker->shape, most / 2, most), leaf, large_form(maker));
}

static MPI_Datatype make(maker_t *maker, int depth, size_t size)
{
    static MPI_Datatype (*const levels[])(maker_t *, int, size_t) = {
        make_equal_blocks, make_equal_blocks, make_equal_blocks, make_equal_blocks,
        make_equal_blocks, make_struct,       make_struct,       make_unequal_blocks,
        make_subarray,     make_darray,
    };
    if (depth == 0 || size < 8)
        return maybe_wrapped(maker, make_leaf(maker, size));
    return maybe_wrapped(maker, levels[draw(&maker->shape, COUNT_OF(levels))](maker, depth, size));
}

static MPI_Datatype attempt(type_plan_t plan, uint64_t number)
{
    maker_t maker = {
        .plan = plan, .shape.seed = plan.seed, .place.seed = pattern_word(plan.placement, number)};
    int set = (int) draw(&maker.shape, COUNT_OF(leaf_sets));
    maker.leaf_choices = leaf_sets[set].choices;
    maker.alignment = draw_one_in(&maker.place, 5) ? 1 : leaf_sets[set].alignment;

    int depth = (int) draw_between(&maker.shape, 1, draw_one_in(&maker.shape, 2) ? 2 : MAX_DEPTH);
    maker.wide_rows = draw_one_in(&maker.shape, 6) && plan.size >= WIDE_ROW;
    size_t size = maker.wide_rows ? plan.size / 64 : plan.size;
    return repeatable(&maker, make(&maker, depth, size < 8 ? 8 : size));
}

MPI_Datatype random_type(type_plan_t plan)
{
    /* Some signatures have no compact placement, so the limit gives way. */
    for (uint64_t number = 0;; number++) {
        MPI_Datatype type = attempt(plan, number);
        MPI_Count size;
        MPI_Type_size_c(type, &size);
        typemap_range_t range = range_of(type, 2);
        MPI_Aint limit = (SPAN_FACTOR * size + SPAN_ALLOWANCE) << (number / 4);
        if (-range.start <= 2 * limit && range.end <= 2 * limit) {
            MPI_Type_commit(&type);
            return type;
        }
        MPI_Type_free(&type);
    }
}
