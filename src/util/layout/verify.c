/* Layouts from other processes, which nothing may follow before they have been checked. */

#include "util/layout/layout.h"

#include "util/id_map.h"
#include "util/status.h"

#include <stdlib.h>
#include <string.h>

/* Far more than the layouts of datatypes have, and little enough for the stack. */
#define DEEPEST_NESTING 2048

/* Some words, the first of which starts a list. */
typedef struct {
    const int64_t *words;
    uint64_t count;
} table_t;

/* An inner list is looked at once, however many entries use it. */
typedef struct {
    uint64_t address; /* first, for the id_map */
    layout_list_t *summary;
} inner_t;

static bool summarise(table_t list, id_map_t *inners, int depth, layout_list_t *summary);

static bool holds(table_t table, int64_t position, uint64_t count)
{
    return position > 0 && (uint64_t) position <= table.count && count <= table.count - position;
}

static uint64_t entry_size(const int64_t *list, uint64_t entry)
{
    const int64_t *starts = list + list[LIST_STARTS];

    return list[LIST_ENTRY_SIZE] ? (uint64_t) list[LIST_ENTRY_SIZE]
                                 : (uint64_t) starts[entry + 1] - (uint64_t) starts[entry];
}

static uint64_t cell_size(const int64_t *list)
{
    return list[LIST_ENTRY_SIZE] ? list[LIST_ENTRY_SIZE] * list[LIST_LENGTH]
                                 : list[list[LIST_STARTS] + list[LIST_LENGTH]];
}

/* `list` is sound, or NULL. */
static bool shape_is_sound(const shape_t *shape, const int64_t *list, uint64_t size)
{
    uint64_t total = shape->cell_size;

    for (int dim = 0; dim < SHAPE_RANK; dim++) {
        if ((dim > 0 && shape->count[dim - 1] == 1 && shape->count[dim] != 1) ||
            __builtin_mul_overflow(total, shape->count[dim], &total))
            return false;
    }
    return size > 0 && total == size && shape->has_list == (list != NULL) &&
           (!list || cell_size(list) == shape->cell_size);
}

static bool sizes_are_sound(table_t list, uint64_t length)
{
    const int64_t size = list.words[LIST_ENTRY_SIZE], starts = list.words[LIST_STARTS];

    if (size != 0)
        return size > 0 && starts == 0 && length <= (uint64_t) (INT64_MAX / size);
    if (!holds(list, starts, length + 1) || list.words[starts] != 0)
        return false;
    for (uint64_t entry = 0; entry < length; entry++) {
        if (list.words[starts + entry + 1] <= list.words[starts + entry])
            return false;
    }
    return true;
}

static void free_inner(void *inner)
{
    free(((inner_t *) inner)->summary);
    free(inner);
}

/* NOLINTBEGIN(misc-no-recursion): lists nest */
static layout_list_t *summary_of_inner(table_t list, int64_t position, id_map_t *inners, int depth)
{
    if (!holds(list, position, 1))
        return NULL;

    const table_t table = {list.words + position, list.count - position};
    inner_t *inner = id_map_find(inners, (uintptr_t) table.words);
    if (inner)
        return inner->summary;
    inner = accel_malloc(sizeof(*inner));
    *inner = (inner_t){(uintptr_t) table.words, accel_malloc(sizeof(layout_list_t))};
    id_map_add(inners, &inner->address);
    return summarise(table, inners, depth + 1, inner->summary) ? inner->summary : NULL;
}

/* Gives a piece, which is a block so far, the shape of the record at this position. */
static bool read_nested(table_t list, int64_t position, id_map_t *inners, int depth,
                        layout_t *piece)
{
    nested_t record;

    if (!holds(list, position, NESTED_WORDS))
        return false;
    memcpy(&record, list.words + position, sizeof(record));
    piece->shape = record.shape;
    if (record.list == 0)
        return shape_is_sound(&record.shape, NULL, piece->size);
    piece->list = summary_of_inner(list, record.list, inners, depth);
    return piece->list && shape_is_sound(&record.shape, list.words + record.list, piece->size);
}

static bool summarise(table_t list, id_map_t *inners, int depth, layout_list_t *summary)
{
    if (depth > DEEPEST_NESTING || list.count <= LIST_DISPLACEMENTS)
        return false;

    const uint64_t length = list.words[LIST_LENGTH];
    const int64_t nested = list.words[LIST_NESTED];
    if (length == 0 || !holds(list, LIST_DISPLACEMENTS, length) || !sizes_are_sound(list, length) ||
        (nested && !holds(list, nested, length)))
        return false;

    layout_list_begin_summary(summary);
    for (uint64_t entry = 0; entry < length; entry++) {
        layout_t piece = layout_block(entry_size(list.words, entry));
        const int64_t record = nested ? list.words[nested + entry] : 0;

        if (record && !read_nested(list, record, inners, depth, &piece))
            return false;
        layout_shift(&piece, list.words[LIST_DISPLACEMENTS + entry]);
        layout_list_add_to_summary(summary, &piece);
    }
    return true;
}
/* NOLINTEND(misc-no-recursion) */

layout_list_t *layout_list_from(const void *words, size_t size)
{
    layout_list_t *list = accel_malloc(sizeof(*list) + size);
    id_map_t inners = {0};

    *list = (layout_list_t){.references = 1, .word_count = size / sizeof(int64_t)};
    if (size > 0)
        memcpy(list->words, words, size);

    const bool is_sound = size % sizeof(int64_t) == 0 &&
                          summarise((table_t){list->words, list->word_count}, &inners, 0, list);
    id_map_clear(&inners, free_inner);
    if (is_sound)
        return list;
    free(list);
    return NULL;
}

bool layout_is_sound(const layout_t *layout)
{
    return shape_is_sound(&layout->shape, layout->list ? layout->list->words : NULL, layout->size);
}
