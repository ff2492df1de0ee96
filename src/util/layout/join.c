/* Joining layouts: into a strided one where they are regular, and otherwise into a list. */

#include "util/layout/layout.h"

#include "util/id_map.h"
#include "util/status.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A member of more blocks than this stays one entry, so that a list grows with the
 * arguments of a datatype's constructors and never with their counts. */
#define MOST_SPLICED_BLOCKS 8

/* A list in the making. */
typedef struct {
    size_t length;
    int64_t *displacements;
    uint64_t *sizes;
    size_t *nested_of; /* for each entry: 0, or 1 + an index into `nested` */
    layout_t *nested;  /* borrowed, with their origins at 0 */
    size_t nested_count;
} draft_t;

static draft_t draft_create(size_t entries, size_t nested)
{
    return (draft_t){
        .displacements = accel_malloc(entries * sizeof(int64_t)),
        .sizes = accel_malloc(entries * sizeof(uint64_t)),
        .nested_of = nested ? accel_zalloc(entries * sizeof(size_t)) : NULL,
        .nested = nested ? accel_malloc(nested * sizeof(layout_t)) : NULL,
    };
}

static void draft_destroy(draft_t *draft)
{
    free(draft->displacements);
    free(draft->sizes);
    free(draft->nested_of);
    free(draft->nested);
}

static bool is_nested(const draft_t *draft, size_t entry)
{
    return draft->nested_of && draft->nested_of[entry];
}

static bool differ_only_in_origin(const layout_t *one, const layout_t *other)
{
    shape_t moved = other->shape;

    moved.origin = one->shape.origin;
    return one->list == other->list && memcmp(&one->shape, &moved, sizeof(moved)) == 0;
}

static void add_block(draft_t *draft, int64_t displacement, uint64_t size)
{
    size_t last = draft->length - 1;

    if (draft->length > 0 && !is_nested(draft, last) &&
        (uint64_t) draft->displacements[last] + draft->sizes[last] == (uint64_t) displacement) {
        draft->sizes[last] += size;
        return;
    }
    draft->displacements[draft->length] = displacement;
    draft->sizes[draft->length++] = size;
}

static void add_blocks(draft_t *draft, const layout_t *piece)
{
    for (uint64_t done = 0; done < piece->size;) {
        layout_rect_t rect = layout_rect_at(piece, done, piece->size - done);

        add_block(draft, rect.offset, rect.width);
        done += rect.width;
    }
}

static void add_nested(draft_t *draft, const layout_t *piece)
{
    if (draft->nested_count == 0 ||
        !differ_only_in_origin(&draft->nested[draft->nested_count - 1], piece)) {
        draft->nested[draft->nested_count] = *piece;
        draft->nested[draft->nested_count++].shape.origin = 0;
    }
    draft->nested_of[draft->length] = draft->nested_count;
    draft->displacements[draft->length] = piece->shape.origin;
    draft->sizes[draft->length++] = piece->size;
}

static bool has_one_size(const draft_t *draft)
{
    for (size_t entry = 1; entry < draft->length; entry++) {
        if (draft->sizes[entry] != draft->sizes[0])
            return false;
    }
    return true;
}

static uint64_t common_divisor(uint64_t one, uint64_t other)
{
    while (other != 0) {
        uint64_t rest = one % other;

        one = other;
        other = rest;
    }
    return one;
}

/* Entries of one size need no search and half the words. So a long list in which a few
 * blocks are longer, often because neighbours have merged, is better off with those cut. */
static void cut_to_one_size(draft_t *draft)
{
    uint64_t unit = draft->sizes[0], total = 0;

    for (size_t entry = 0; entry < draft->length; entry++) {
        if (draft->sizes[entry] != unit)
            unit = common_divisor(unit, draft->sizes[entry]);
        total += draft->sizes[entry];
    }
    if (total / unit == draft->length || total / unit > 2 * draft->length)
        return;

    draft_t cut = draft_create(total / unit, 0);
    for (size_t entry = 0; entry < draft->length; entry++) {
        for (uint64_t done = 0; done < draft->sizes[entry]; done += unit) {
            cut.displacements[cut.length] = (int64_t) (draft->displacements[entry] + done);
            cut.sizes[cut.length++] = unit;
        }
    }
    draft_destroy(draft);
    *draft = cut;
}

/* Lists */

static void summarise(const draft_t *draft, layout_list_t *list)
{
    layout_list_begin_summary(list);
    for (size_t entry = 0; entry < draft->length; entry++) {
        layout_t piece = is_nested(draft, entry) ? draft->nested[draft->nested_of[entry] - 1]
                                                 : layout_block(draft->sizes[entry]);

        layout_shift(&piece, draft->displacements[entry]);
        layout_list_add_to_summary(list, &piece);
    }
}

/* A list holds one copy of each list that is nested in it. */
typedef struct {
    uint64_t list; /* first, for the id_map */
    size_t position;
} embedded_t;

static void place_inner_lists(const draft_t *draft, id_map_t *embedded, size_t *word_count)
{
    for (size_t i = 0; i < draft->nested_count; i++) {
        const layout_list_t *inner = draft->nested[i].list;

        if (!inner || id_map_find(embedded, (uintptr_t) inner))
            continue;
        embedded_t *place = accel_malloc(sizeof(*place));
        *place = (embedded_t){.list = (uintptr_t) inner, .position = *word_count};
        id_map_add(embedded, &place->list);
        *word_count += inner->word_count;
    }
}

static void write_nested(const draft_t *draft, const id_map_t *embedded, int64_t *words)
{
    size_t records = words[LIST_NESTED] + draft->length;

    for (size_t entry = 0; entry < draft->length; entry++) {
        if (is_nested(draft, entry))
            words[words[LIST_NESTED] + entry] =
                records + (draft->nested_of[entry] - 1) * NESTED_WORDS;
    }
    for (size_t i = 0; i < draft->nested_count; i++) {
        const layout_list_t *inner = draft->nested[i].list;
        const embedded_t *place = id_map_find(embedded, (uintptr_t) inner);
        const nested_t record = {draft->nested[i].shape, place ? place->position : 0};

        memcpy(words + records + i * NESTED_WORDS, &record, sizeof(record));
        if (place && words[place->position + LIST_LENGTH] == 0)
            memcpy(words + place->position, inner->words, inner->word_count * sizeof(*words));
    }
}

static layout_t list_of(const draft_t *draft)
{
    size_t word_count = LIST_DISPLACEMENTS + draft->length, starts = 0, nested = 0;
    id_map_t embedded = {0};
    uint64_t size = 0;

    if (!has_one_size(draft)) {
        starts = word_count;
        word_count += draft->length + 1;
    }
    if (draft->nested_count > 0) {
        nested = word_count;
        word_count += draft->length + draft->nested_count * NESTED_WORDS;
        place_inner_lists(draft, &embedded, &word_count);
    }

    layout_list_t *list = accel_zalloc(sizeof(*list) + word_count * sizeof(int64_t));
    list->references = 1;
    list->word_count = word_count;
    list->words[LIST_LENGTH] = draft->length;
    list->words[LIST_ENTRY_SIZE] = starts ? 0 : draft->sizes[0];
    list->words[LIST_STARTS] = starts;
    list->words[LIST_NESTED] = nested;
    for (size_t entry = 0; entry < draft->length; entry++) {
        list->words[LIST_DISPLACEMENTS + entry] = draft->displacements[entry];
        size += draft->sizes[entry];
        if (starts)
            list->words[starts + entry + 1] = size;
    }
    if (nested)
        write_nested(draft, &embedded, list->words);
    id_map_clear(&embedded, free);
    summarise(draft, list);

    layout_t layout = layout_block(size);
    layout.shape.has_list = true;
    layout.list = list;
    return layout;
}

layout_t layout_nest(const layout_t *layout)
{
    draft_t draft = draft_create(1, 1);

    add_nested(&draft, layout);
    layout_t nest = list_of(&draft);
    draft_destroy(&draft);
    return nest;
}

/* Regularity */

static int64_t distance(const int64_t offsets[], size_t to, size_t step)
{
    return (int64_t) ((uint64_t) offsets[to] - (uint64_t) offsets[to - step]);
}

/* Repeats the layout at the offsets, counting from the first. If they are no grid of any
 * number of dimensions, releases it instead. */
static bool repeat_on_grid(layout_t *layout, const int64_t offsets[], size_t length)
{
    for (size_t step = 1, count; step < length; step *= count) {
        int64_t stride = distance(offsets, step, step);

        for (count = 2; count * step < length && distance(offsets, count * step, step) == stride;)
            count++;

        bool is_grid = length % (count * step) == 0;
        for (size_t i = count; is_grid && i * step < length; i++)
            is_grid = i % count == 0 || distance(offsets, i * step, step) == stride;
        if (!is_grid) {
            layout_release(layout);
            return false;
        }
        layout_repeat(layout, count, stride);
    }
    return true;
}

static layout_t piece_of(const layout_member_t *member)
{
    layout_t piece = layout_times(member->layout, member->count, member->stride);

    layout_shift(&piece, member->displacement);
    return piece;
}

/* This comes first, since splicing and merging can hide a pattern. */
static bool join_alike(const layout_member_t members[], size_t count, layout_t *joined)
{
    int64_t *origins = accel_malloc((count + 1) * sizeof(*origins));
    layout_t first = {0};
    size_t length = 0;
    bool is_joined = true;

    for (size_t i = 0; i < count && is_joined; i++) {
        layout_t piece = piece_of(&members[i]);

        if (piece.size == 0)
            continue;
        if (length == 0)
            first = piece;
        is_joined = differ_only_in_origin(&first, &piece);
        origins[length++] = piece.shape.origin;
    }
    if (is_joined) {
        /* Makes a borrowed layout one that can be built on. */
        *joined = layout_retain(&first);
        layout_repeat(joined, 1, 0);
        is_joined = repeat_on_grid(joined, origins, length);
    }
    free(origins);
    return is_joined;
}

static draft_t draft_of(const layout_member_t members[], size_t count)
{
    size_t blocks = 0, nested = 0;

    for (size_t i = 0; i < count; i++) {
        layout_t piece = piece_of(&members[i]);
        uint64_t its_blocks = piece.size ? layout_blocks(&piece) : 0;

        if (its_blocks > MOST_SPLICED_BLOCKS)
            nested++;
        else
            blocks += its_blocks;
    }

    draft_t draft = draft_create(blocks + nested, nested);
    for (size_t i = 0; i < count; i++) {
        layout_t piece = piece_of(&members[i]);

        if (nested && piece.size && layout_blocks(&piece) > MOST_SPLICED_BLOCKS)
            add_nested(&draft, &piece);
        else
            add_blocks(&draft, &piece);
    }
    return draft;
}

layout_t layout_join(const layout_member_t members[], size_t count)
{
    layout_t joined;

    if (join_alike(members, count, &joined))
        return joined;

    draft_t draft = draft_of(members, count);
    if (draft.nested_count == 0 && draft.length > MOST_SPLICED_BLOCKS)
        cut_to_one_size(&draft);
    joined = layout_block(draft.sizes[0]);
    layout_shift(&joined, draft.displacements[0]);
    if (draft.nested_count > 0 || !has_one_size(&draft) ||
        !repeat_on_grid(&joined, draft.displacements, draft.length))
        joined = list_of(&draft);
    draft_destroy(&draft);
    return joined;
}
