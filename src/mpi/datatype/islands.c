#include "mpiimpl.h"

#include "mpi/datatype/contents.h"
#include "mpi/datatype/type_cache.h"

static bool takes_bytes(int combiner)
{
    return combiner == MPI_COMBINER_HVECTOR || combiner == MPI_COMBINER_HINDEXED ||
           combiner == MPI_COMBINER_HINDEXED_BLOCK || combiner == MPI_COMBINER_STRUCT;
}

bool MPIR_Accel_may_scatter(const MPIR_Datatype *type)
{
    while (has_contents(type) && !takes_bytes(type->contents->combiner))
        type = type_object(contents_of(type).types[0]);
    return has_contents(type);
}

static bool is_far_before(layout_bounds_t one, layout_bounds_t other)
{
    return (__int128) other.low - one.high >= ACCEL_WIDE_GAP;
}

static void add(islands_t *islands, layout_bounds_t bounds)
{
    size_t first = 0, end = islands->count;

    while (first < end) {
        size_t middle = (first + end) / 2;

        if (is_far_before(islands->bounds[middle], bounds))
            first = middle + 1;
        else
            end = middle;
    }
    for (; end < islands->count && !is_far_before(bounds, islands->bounds[end]); end++) {
        bounds.low = MPL_MIN(bounds.low, islands->bounds[end].low);
        bounds.high = MPL_MAX(bounds.high, islands->bounds[end].high);
    }

    /* It takes the place of those from `first` to `end`. */
    if (end == first)
        islands->bounds = accel_realloc(islands->bounds, (islands->count + 1) * sizeof(bounds));
    if (end != first + 1)
        memmove(islands->bounds + first + 1, islands->bounds + end,
                (islands->count - end) * sizeof(bounds));
    islands->count += first + 1 - end;
    islands->bounds[first] = bounds;
}

/* Each island of an array's elements stays in one allocation, from the first to the last. */
static void add_array(islands_t *islands, islands_t element, uintptr_t first, uintptr_t last)
{
    bool rises = (intptr_t) (last - first) >= 0;

    for (size_t i = 0; i < element.count; i++)
        add(islands,
            (layout_bounds_t){(int64_t) (element.bounds[i].low + (rises ? first : last)),
                              (int64_t) (element.bounds[i].high + (rises ? last : first))});
}

/* NOLINTBEGIN(misc-no-recursion): datatypes nest */
static islands_t islands_of(MPI_Datatype datatype, unsigned depth, layout_bounds_t *only);

static void add_members(islands_t *islands, const MPIR_Datatype *type, unsigned depth)
{
    const members_t members = members_of(type);
    MPI_Datatype current = MPI_DATATYPE_NULL;
    islands_t element = {0};
    layout_bounds_t only;
    uintptr_t extent = 0;

    for (size_t i = 0; i < members.count; i++) {
        const member_t member = member_of(&members, i);

        if (member.datatype != current) {
            current = member.datatype;
            element = islands_of(current, depth + 1, &only);
            extent = type_extent(current);
        }
        if (member.length > 0)
            add_array(islands, element, member.displacement,
                      member.displacement + (member.length - 1) * extent);
    }
}

static void add_elements(islands_t *islands, const MPIR_Datatype *type, unsigned depth)
{
    contents_t in = contents_of(type);
    const MPIR_Datatype *old = type_object(in.types[0]);
    layout_bounds_t only;
    const islands_t element = islands_of(in.types[0], depth + 1, &only);

    if (type->contents->combiner != MPI_COMBINER_HVECTOR) {
        add_array(islands, element, type->true_lb - old->true_lb, type->true_ub - old->true_ub);
        return;
    }

    const numbers_t counts = take_counts(&in, 2);
    const uintptr_t count = number(counts, 0), stride = number(take_addresses(&in, 1), 0);
    const uintptr_t in_block = (number(counts, 1) - 1) * (uintptr_t) type_extent(in.types[0]);
    const uintptr_t step = count <= ACCEL_FEW_BLOCKS ? 1 : count - 1;

    for (uintptr_t block = 0; block < count; block += step)
        add_array(islands, element, block * stride, block * stride + in_block);
}

static islands_t islands_of(MPI_Datatype datatype, unsigned depth, layout_bounds_t *only)
{
    MPIR_Datatype *type = type_object(datatype);

    if (type && type->accel && type->accel->islands.count > 0)
        return type->accel->islands;
    /* MPICH's bounds take in empty members, but only a struct can have those beside others. */
    if (type_size(datatype) == 0 || !MPIR_Accel_may_scatter(type) ||
        depth > MOST_NESTED_CONSTRUCTORS) {
        *only = type ? (layout_bounds_t){type->true_lb, type->true_ub}
                     : (layout_bounds_t){0, type_size(datatype)};
        return (islands_t){type_size(datatype) > 0, only};
    }

    islands_t *islands = &cache_of(type)->islands;
    int combiner = type->contents->combiner;
    if (takes_bytes(combiner) && combiner != MPI_COMBINER_HVECTOR)
        add_members(islands, type, depth);
    else
        add_elements(islands, type, depth);
    return *islands;
}
/* NOLINTEND(misc-no-recursion) */

islands_t MPIR_Accel_islands_of(MPIR_Datatype *type, layout_bounds_t *only)
{
    return islands_of(type->handle, 0, only);
}
