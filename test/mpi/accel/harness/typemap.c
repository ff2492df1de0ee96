#include "typemap.h"

#include "apps/common/fatal.h"
#include "harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIMENSIONS = 8,
    LISTED_ARGUMENTS = 24
};

static void add_run(typemap_t *map, typemap_run_t run)
{
    MPI_Aint end = run.offset + (MPI_Aint) run.size;
    if (map->size == 0 || run.offset < map->range.start)
        map->range.start = run.offset;
    if (map->size == 0 || end > map->range.end)
        map->range.end = end;
    map->size += run.size;

    typemap_run_t *last = map->run_count ? &map->runs[map->run_count - 1] : NULL;
    if (last && last->basic == run.basic && last->offset + (MPI_Aint) last->size == run.offset) {
        last->size += run.size;
        return;
    }
    if (!map->runs || map->run_count == map->capacity) {
        map->capacity = 2 * map->capacity + 4;
        typemap_run_t *runs = realloc(map->runs, map->capacity * sizeof(run));
        CHECK(runs);
        map->runs = runs;
    }
    map->runs[map->run_count++] = run;
}

static void add_block(typemap_t *map, const typemap_t *member, MPI_Count length, MPI_Aint offset)
{
    for (MPI_Count i = 0; i < length; i++) {
        for (size_t k = 0; k < member->run_count; k++) {
            typemap_run_t run = member->runs[k];
            run.offset += offset + i * member->extent;
            add_run(map, run);
        }
    }
}

static void add_basic(typemap_t *map, MPI_Datatype basic, MPI_Aint offset)
{
    int size;
    MPI_Type_size(basic, &size);
    add_run(map, (typemap_run_t){offset, size, basic, size});
}

static void add_predefined(typemap_t *map, MPI_Datatype type)
{
    static const struct {
        MPI_Datatype pair;
        MPI_Datatype value;
        MPI_Aint index_offset;
    } pairs[] = {
        {MPI_SHORT_INT, MPI_SHORT, sizeof(int)},
        {MPI_FLOAT_INT, MPI_FLOAT, sizeof(float)},
        {MPI_LONG_INT, MPI_LONG, sizeof(long)},
        {MPI_DOUBLE_INT, MPI_DOUBLE, sizeof(double)},
        {MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, sizeof(long double)},
    };
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i].pair == type) {
            add_basic(map, pairs[i].value, 0);
            add_basic(map, MPI_INT, pairs[i].index_offset);
            return;
        }
    }
    add_basic(map, type, 0);
}

/* A constructor's arguments. The large-count forms keep some in another array. */
typedef struct {
    int combiner;
    bool large;
    MPI_Count member_count;
    typemap_t **members;
    MPI_Count *ints;
    MPI_Count *addresses;
    MPI_Count *counts;
} arguments_t;

static const MPI_Count *take(MPI_Count **array, MPI_Count length)
{
    *array += length;
    return *array - length;
}

static const MPI_Count *take_counts(arguments_t *arguments, MPI_Count length)
{
    return take(arguments->large ? &arguments->counts : &arguments->ints, length);
}

static const MPI_Count *take_addresses(arguments_t *arguments, MPI_Count length)
{
    return take(arguments->large ? &arguments->counts : &arguments->addresses, length);
}

static void add_vector(typemap_t *map, arguments_t *arguments)
{
    const typemap_t *member = arguments->members[0];
    MPI_Count count = *take_counts(arguments, 1);
    MPI_Count length = *take_counts(arguments, 1);
    MPI_Aint stride = arguments->combiner == MPI_COMBINER_VECTOR
                          ? *take_counts(arguments, 1) * member->extent
                          : *take_addresses(arguments, 1);
    for (MPI_Count i = 0; i < count; i++)
        add_block(map, member, length, i * stride);
}

static void add_list(typemap_t *map, arguments_t *arguments)
{
    int combiner = arguments->combiner;
    bool uniform =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    bool scaled = combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_INDEXED;
    MPI_Count count = *take_counts(arguments, 1);
    const MPI_Count *lengths = take_counts(arguments, uniform ? 1 : count);
    const MPI_Count *places = (scaled ? take_counts : take_addresses)(arguments, count);

    for (MPI_Count i = 0; i < count; i++) {
        const typemap_t *member = arguments->members[combiner == MPI_COMBINER_STRUCT ? i : 0];
        add_block(map, member, lengths[uniform ? 0 : i], places[i] * (scaled ? member->extent : 1));
    }
}

/* The part of one dimension that is taken: `length` indices in every `period`, from `first`. */
typedef struct {
    MPI_Count size;
    MPI_Count first;
    MPI_Count length;
    MPI_Count period;
} dimension_t;

/* `step` leads from a dimension to the next faster one. */
// NOLINTNEXTLINE(misc-no-recursion)
static void add_dimensions(typemap_t *map, const typemap_t *member, const dimension_t *dimension,
                           int left, int step, MPI_Count outer_index)
{
    for (MPI_Count i = dimension->first; i < dimension->size; i++) {
        if ((i - dimension->first) % dimension->period >= dimension->length)
            continue;
        MPI_Count index = outer_index * dimension->size + i;
        if (left == 1)
            add_block(map, member, 1, index * member->extent);
        else
            add_dimensions(map, member, dimension + step, left - 1, step, index);
    }
}

static void add_array(typemap_t *map, arguments_t *arguments, const dimension_t *dimensions,
                      int count)
{
    if (*take(&arguments->ints, 1) == MPI_ORDER_C)
        add_dimensions(map, arguments->members[0], dimensions, count, 1, 0);
    else
        add_dimensions(map, arguments->members[0], dimensions + count - 1, count, -1, 0);
}

static void add_subarray(typemap_t *map, arguments_t *arguments)
{
    int count = (int) *take(&arguments->ints, 1);
    const MPI_Count *sizes = take_counts(arguments, count);
    const MPI_Count *lengths = take_counts(arguments, count);
    const MPI_Count *starts = take_counts(arguments, count);

    dimension_t dimensions[MAX_DIMENSIONS];
    CHECK(count > 0 && count <= MAX_DIMENSIONS);
    for (int i = 0; i < count; i++)
        dimensions[i] = (dimension_t){sizes[i], starts[i], lengths[i], sizes[i]};
    add_array(map, arguments, dimensions, count);
}

static void add_darray(typemap_t *map, arguments_t *arguments)
{
    MPI_Count processes = *take(&arguments->ints, 1);
    MPI_Count rank = *take(&arguments->ints, 1);
    int count = (int) *take(&arguments->ints, 1);
    const MPI_Count *sizes = take_counts(arguments, count);
    const MPI_Count *distributions = take(&arguments->ints, count);
    const MPI_Count *blocks = take(&arguments->ints, count);
    const MPI_Count *grid = take(&arguments->ints, count);

    dimension_t dimensions[MAX_DIMENSIONS];
    CHECK(count > 0 && count <= MAX_DIMENSIONS);
    for (int i = 0; i < count; i++) {
        MPI_Count block = blocks[i];
        if (distributions[i] == MPI_DISTRIBUTE_NONE)
            block = sizes[i];
        else if (block == MPI_DISTRIBUTE_DFLT_DARG)
            block = distributions[i] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[i] - 1) / grid[i] + 1;

        processes /= grid[i];
        dimensions[i] = (dimension_t){sizes[i], rank / processes * block, block, grid[i] * block};
        rank %= processes;
    }
    add_array(map, arguments, dimensions, count);
}

static void add_contiguous(typemap_t *map, arguments_t *arguments)
{
    add_block(map, arguments->members[0], *take_counts(arguments, 1), 0);
}

static void add_unchanged(typemap_t *map, arguments_t *arguments)
{
    add_block(map, arguments->members[0], 1, 0);
}

static const struct {
    const char *name;
    void (*add)(typemap_t *map, arguments_t *arguments);
} constructors[] = {
    [MPI_COMBINER_DUP] = {"dup", add_unchanged},
    [MPI_COMBINER_RESIZED] = {"resized", add_unchanged},
    [MPI_COMBINER_CONTIGUOUS] = {"contiguous", add_contiguous},
    [MPI_COMBINER_VECTOR] = {"vector", add_vector},
    [MPI_COMBINER_HVECTOR] = {"hvector", add_vector},
    [MPI_COMBINER_INDEXED] = {"indexed", add_list},
    [MPI_COMBINER_HINDEXED] = {"hindexed", add_list},
    [MPI_COMBINER_INDEXED_BLOCK] = {"indexed_block", add_list},
    [MPI_COMBINER_HINDEXED_BLOCK] = {"hindexed_block", add_list},
    [MPI_COMBINER_STRUCT] = {"struct", add_list},
    [MPI_COMBINER_SUBARRAY] = {"subarray", add_subarray},
    [MPI_COMBINER_DARRAY] = {"darray", add_darray},
};

__attribute__((format(printf, 2, 3))) static void note(typemap_t *map, const char *format, ...)
{
    size_t used = strlen(map->recipe);
    va_list args;
    va_start(args, format);
    vsnprintf(map->recipe + used, sizeof(map->recipe) - used, format, args);
    va_end(args);
}

static void note_constructor(typemap_t *map, const arguments_t *arguments, MPI_Count numbers)
{
    note(map, "%s%s(", constructors[arguments->combiner].name, arguments->large ? "_c" : "");
    for (MPI_Count i = 0; i < numbers && i < LISTED_ARGUMENTS; i++)
        note(map, "%s%lld", i ? " " : "", (long long) arguments->ints[i]);
    note(map, "%s", numbers > LISTED_ARGUMENTS ? " ..." : "");
    for (MPI_Count i = 0; i < arguments->member_count; i++)
        if (i == 0 || strcmp(arguments->members[i]->recipe, arguments->members[i - 1]->recipe) != 0)
            note(map, "%s%s", i || numbers ? ", " : "", arguments->members[i]->recipe);
    note(map, ")");
}

typedef struct {
    MPI_Count ints;
    MPI_Count addresses;
    MPI_Count counts;
    MPI_Count types;
    int combiner;
} envelope_t;

static envelope_t envelope_of(MPI_Datatype type)
{
    envelope_t envelope;
    MPI_Type_get_envelope_c(type, &envelope.ints, &envelope.addresses, &envelope.counts,
                            &envelope.types, &envelope.combiner);
    return envelope;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void add_derived(typemap_t *map, MPI_Datatype type, envelope_t envelope)
{
    MPI_Count number_count = envelope.ints + envelope.addresses + envelope.counts;
    MPI_Count *numbers = calloc_or_die(number_count + 1, sizeof(*numbers));
    int *ints = calloc_or_die(envelope.ints + 1, sizeof(*ints));
    MPI_Aint *addresses = calloc_or_die(envelope.addresses + 1, sizeof(*addresses));
    MPI_Datatype *types = calloc_or_die(envelope.types + 1, sizeof(*types));
    arguments_t arguments = {
        .combiner = envelope.combiner,
        .large = envelope.counts > 0,
        .member_count = envelope.types,
        .members = calloc_or_die(envelope.types + 1, sizeof(typemap_t *)),
        .ints = numbers,
        .addresses = numbers + envelope.ints,
        .counts = numbers + envelope.ints + envelope.addresses,
    };
    MPI_Type_get_contents_c(type, envelope.ints, envelope.addresses, envelope.counts,
                            envelope.types, ints, addresses, arguments.counts, types);
    for (MPI_Count i = 0; i < envelope.ints; i++)
        arguments.ints[i] = ints[i];
    for (MPI_Count i = 0; i < envelope.addresses; i++)
        arguments.addresses[i] = addresses[i];
    for (MPI_Count i = 0; i < envelope.types; i++) {
        arguments.members[i] = typemap_of(types[i]);
        type_release(types[i]);
    }

    CHECK(envelope.combiner < COUNT_OF(constructors) && constructors[envelope.combiner].add);
    note_constructor(map, &arguments, number_count);
    constructors[envelope.combiner].add(map, &arguments);

    for (MPI_Count i = 0; i < envelope.types; i++)
        typemap_free(arguments.members[i]);
    free((void *) arguments.members);
    free(types);
    free(addresses);
    free(ints);
    free(numbers);
}

void type_release(MPI_Datatype type)
{
    if (envelope_of(type).combiner != MPI_COMBINER_NAMED)
        MPI_Type_free(&type);
}

// NOLINTNEXTLINE(misc-no-recursion)
typemap_t *typemap_of(MPI_Datatype type)
{
    typemap_t *map = calloc_or_die(1, sizeof(*map));
    MPI_Aint lower_bound;
    MPI_Type_get_extent(type, &lower_bound, &map->extent);

    envelope_t envelope = envelope_of(type);
    if (envelope.combiner == MPI_COMBINER_NAMED) {
        int length;
        MPI_Type_get_name(type, map->recipe, &length);
        add_predefined(map, type);
    } else {
        add_derived(map, type, envelope);
    }
    return map;
}

void typemap_free(typemap_t *map)
{
    free(map->runs);
    free(map);
}

typemap_range_t typemap_range(const typemap_t *map, MPI_Count count)
{
    if (count == 0 || map->size == 0)
        return (typemap_range_t){0};

    typemap_range_t range = map->range;
    *(map->extent < 0 ? &range.start : &range.end) += (count - 1) * map->extent;
    return range;
}

/* The base of a buffer with absolute displacements may be anywhere, and the sum wrap. */
static void *displaced(const void *base, MPI_Aint offset)
{
    return (void *) ((uintptr_t) base + (uintptr_t) offset);
}

static void copy(const typemap_t *map, bool gathers, const uint8_t *from, uint8_t *to,
                 size_t length)
{
    CHECK(length == 0 || map->size > 0);
    if (map->run_count == 1 && map->extent == (MPI_Aint) map->size) {
        MPI_Aint offset = map->runs->offset;
        memcpy(displaced(to, gathers ? 0 : offset), displaced(from, gathers ? offset : 0), length);
        return;
    }

    size_t done = 0;
    for (MPI_Aint base = 0; done < length; base += map->extent) {
        for (size_t i = 0; i < map->run_count && done < length; i++) {
            const typemap_run_t *run = &map->runs[i];
            size_t size = run->size < length - done ? run->size : length - done;
            if (gathers)
                memcpy(to + done, displaced(from, base + run->offset), size);
            else
                memcpy(displaced(to, base + run->offset), from + done, size);
            done += size;
        }
    }
}

void typemap_gather(const typemap_t *map, const uint8_t *typed, uint8_t *packed, size_t length)
{
    copy(map, true, typed, packed, length);
}

void typemap_scatter(const typemap_t *map, uint8_t *typed, const uint8_t *packed, size_t length)
{
    copy(map, false, packed, typed, length);
}

size_t typemap_whole_elements(const typemap_t *map, size_t length)
{
    if (map->size == 0)
        return 0;

    size_t rest = length % map->size;
    const typemap_run_t *run = map->runs;
    for (; rest >= run->size; run++)
        rest -= run->size;
    return length - rest % run->basic_size;
}

bool typemap_has_gaps(const typemap_t *map, MPI_Count count)
{
    for (size_t i = 1; i < map->run_count; i++)
        if (map->runs[i].offset != map->runs[i - 1].offset + (MPI_Aint) map->runs[i - 1].size)
            return true;
    return count > 1 && map->extent != (MPI_Aint) map->size;
}
