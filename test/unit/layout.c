/* Layouts, and the packing kernels' source, against a plain list of every byte's offset. */

#include "unit.h"

#include "util/layout/layout.h"

static uint64_t this_item;
#define work_item() this_item
#include "util/accel/kernels/pack.cl"

#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static layout_t strided(uint64_t block, uint64_t count, int64_t stride)
{
    layout_t layout = layout_block(block);

    layout_repeat(&layout, count, stride);
    return layout;
}

static layout_t at_offsets(const layout_t *layout, const int64_t offsets[], size_t count)
{
    layout_member_t members[count];

    for (size_t i = 0; i < count; i++)
        members[i] = (layout_member_t){layout, offsets[i], 1, 0};
    return layout_join(members, count);
}

static void assert_same_strided(const layout_t *one, const layout_t *other)
{
    assert_null(one->list);
    assert_null(other->list);
    assert_memory_equal(&one->shape, &other->shape, sizeof(shape_t));
}

static void repeats_that_touch_merge(void **state)
{
    layout_t block = strided(8, 100, 8), rows = strided(8, 10, 24), all = strided(8, 50, 24);

    (void) state;
    assert_true(layout_is_contiguous(&block));
    layout_repeat(&rows, 5, 240);
    assert_same_strided(&rows, &all);
}

static void a_grid_of_offsets_is_strided(void **state)
{
    const layout_t element = layout_block(4);
    layout_t grid = strided(4, 3, -8);
    int64_t offsets[3 * 4 * 5];

    (void) state;
    layout_repeat(&grid, 4, 100);
    layout_repeat(&grid, 5, 1000);
    for (int i = 0; i < 3 * 4 * 5; i++)
        offsets[i] = i % 3 * -8 + i / 3 % 4 * 100 + i / 12 * 1000;

    layout_t listed = at_offsets(&element, offsets, COUNT_OF(offsets));
    assert_same_strided(&listed, &grid);

    offsets[43]++;
    listed = at_offsets(&element, offsets, COUNT_OF(offsets));
    assert_non_null(listed.list);
    layout_release(&listed);
}

static void blocks_that_are_regular_once_merged_are_strided(void **state)
{
    const layout_t byte = layout_block(1), expected = strided(8, 2, 32);
    const layout_member_t members[] = {{&byte, 0, 3, 1}, {&byte, 3, 5, 1}, {&byte, 32, 8, 1}};
    const layout_t joined = layout_join(members, COUNT_OF(members));

    (void) state;
    assert_same_strided(&joined, &expected);
}

static void a_few_neighbours_leave_a_list_of_one_size(void **state)
{
    const int64_t offsets[] = {0, 40, 48, 96, 200, 256, 320, 400, 512, 640, 800};
    const layout_t element = layout_block(8);
    layout_t layout = at_offsets(&element, offsets, COUNT_OF(offsets));

    (void) state;
    assert_int_equal(layout.list->words[LIST_ENTRY_SIZE], 8);
    assert_memory_equal(layout.list->words + LIST_DISPLACEMENTS, offsets, sizeof(offsets));
    layout_release(&layout);
}

static void a_list_does_not_grow_with_counts(void **state)
{
    const layout_t huge = strided(8, UINT64_C(1) << 40, 16), byte = layout_block(1);
    const layout_member_t members[] = {{&byte, -5, 1, 0}, {&huge, 0, 1, 0}};
    layout_t joined = layout_join(members, COUNT_OF(members));

    (void) state;
    assert_in_range(joined.list->word_count, 1, 64);
    assert_int_equal(layout_rect_at(&joined, joined.size - 8, 8).offset, (INT64_C(16) << 40) - 16);
    layout_release(&joined);
}

static void bounds_do_not_wrap(void **state)
{
    const layout_t up = strided(1, 5, INT64_C(1) << 62), down = strided(1, 5, -(INT64_C(1) << 62));

    (void) state;
    assert_int_equal(layout_bounds(&up).high, INT64_MAX);
    assert_int_equal(layout_bounds(&down).low, INT64_MIN);

    const layout_t element = layout_block(8);
    layout_t list =
        at_offsets(&element, (int64_t[]){INT64_MAX - 100, INT64_MAX - 90, INT64_MAX}, 3);
    layout_shift(&list, 100 - INT64_MAX);
    assert_int_equal(layout_bounds(&list).high, INT64_MAX);
    layout_release(&list);
}

/* Random layouts */

enum {
    MOST_BYTES = 4096,
    ARENA = 1 << 20,
};

typedef struct {
    layout_t layout;
    size_t size;
    int32_t offsets[MOST_BYTES];
} modelled_t;

static int draw(int least, int most)
{
    static unsigned seed = 1;

    return least + rand_r(&seed) % (most - least + 1);
}

static void append(modelled_t *model, const modelled_t *inner, const layout_member_t *member)
{
    for (uint64_t i = 0; i < member->count; i++) {
        for (size_t byte = 0; byte < inner->size; byte++)
            model->offsets[model->size++] =
                member->displacement + (int64_t) i * member->stride + inner->offsets[byte];
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): so are layouts */
static modelled_t *random_layout(int depth, int unit)
{
    modelled_t *model = accel_zalloc(sizeof(*model)), *inner[5] = {0};
    layout_member_t members[5];
    int count = draw(0, 1) ? 1 : draw(0, 5);

    if (depth == 0) {
        model->layout = layout_block(unit * draw(1, 3));
        for (; model->size < model->layout.size; model->size++)
            model->offsets[model->size] = model->size;
        return model;
    }
    for (int i = 0, latest = 0; i < count; i++) {
        if (i == 0 || draw(0, 2) == 0)
            inner[latest = i] = random_layout(i ? draw(0, depth - 1) : depth - 1, unit);

        const modelled_t *of = inner[latest];
        size_t repeats = draw(0, 15) ? draw(1, 3) : 0;
        members[i] = (layout_member_t){&of->layout, unit * draw(-20, 20),
                                       MIN(repeats, (MOST_BYTES - model->size) / MAX(of->size, 1)),
                                       unit * draw(-30, 30)};
        append(model, of, &members[i]);
    }
    model->layout = layout_join(members, count);
    for (int i = 0; i < count; i++) {
        if (inner[i])
            layout_release(&inner[i]->layout);
        free(inner[i]);
    }
    return model;
}

static void check_range(const modelled_t *model, size_t first, size_t size, uint64_t width)
{
    static _Alignas(16) char arena[ARENA], packed[MOST_BYTES + 16], by_host[MOST_BYTES];
    const layout_bounds_t bounds = layout_bounds(&model->layout);
    layout_t layout = model->layout;
    const int64_t *list = layout.shape.has_list ? layout.list->words : NULL;

    for (int64_t i = bounds.low; i < bounds.high; i++)
        arena[ARENA / 2 + i] = (char) draw(0, 255);
    memset(packed, 0, sizeof(packed));
    layout_shift(&layout, ARENA / 2);

    const pack_job_t job = {layout.shape, draw(0, 1) ? ARENA : 0, first, first + size, 0,
                            width,        width * draw(1, 40),    false};
    for (this_item = 0; this_item < size / job.grain + 3; this_item++)
        accel_pack(arena, packed, list, job);
    layout_shift(&layout, (intptr_t) arena);
    layout_copy(&layout, true, first, size, by_host);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(packed[i], arena[ARENA / 2 + model->offsets[first + i]]);
    assert_int_equal(packed[size], 0);
    assert_memory_equal(packed, by_host, size);

    /* Blocks may overlap, so what is unpacked is what was packed. */
    memset(arena + ARENA / 2 + bounds.low, 0, bounds.high - bounds.low);
    for (this_item = 0; this_item < size / job.grain + 3; this_item++)
        accel_unpack(arena, packed, list, job);
    for (size_t i = 0; i < size; i++)
        assert_int_equal(packed[i], arena[ARENA / 2 + model->offsets[first + i]]);
    for (size_t i = 0; i < size; i++)
        arena[ARENA / 2 + model->offsets[first + i]] = 0;
    for (int64_t i = bounds.low; i < bounds.high; i++)
        assert_int_equal(arena[ARENA / 2 + i], 0);
}

static void any_range_of_any_layout_is_packed(void **state)
{
    int nested = 0;

    (void) state;
    for (int round = 0; round < 4000; round++) {
        const int unit = 1 << draw(0, 4);
        modelled_t *model = random_layout(draw(1, 8), unit);
        const layout_t *layout = &model->layout;
        layout_bounds_t bounds = {INT64_MAX, INT64_MIN};

        assert_int_equal(layout->size, model->size);
        for (size_t i = 0; i < model->size; i++)
            bounds = (layout_bounds_t){MIN(bounds.low, model->offsets[i]),
                                       MAX(bounds.high, model->offsets[i] + 1)};
        if (model->size > 0) {
            int units = (int) model->size / unit, first = draw(0, units - 1);
            int byte = draw(0, (int) model->size - 1);

            assert_int_equal(layout_bounds(layout).low, bounds.low);
            assert_int_equal(layout_bounds(layout).high, bounds.high);
            assert_int_equal(layout_offset_bits(layout) % unit, 0);
            check_range(model, first * unit, draw(1, units - first) * unit, unit);
            check_range(model, byte, draw(1, (int) model->size - byte), 1);
            nested += layout->list && layout->list->words[LIST_NESTED];
        }
        layout_release(&model->layout);
        free(model);
    }
    assert_in_range(nested, 200, 4000);
}

/* From another process */

static layout_t as_received(const layout_t *layout, const int64_t *words, size_t word_count)
{
    return (layout_t){layout->size, layout->shape,
                      layout_list_from(words, word_count * sizeof(*words))};
}

static void assert_within_its_bounds(const layout_t *layout)
{
    const layout_bounds_t bounds = layout_bounds(layout);

    for (uint64_t done = 0; done < layout->size;) {
        const layout_rect_t rect = layout_rect_at(layout, done, layout->size - done);

        assert_true(rect.width > 0 && rect.offset >= bounds.low);
        assert_true(rect.offset + (int64_t) rect.width <= bounds.high);
        done += rect.width;
    }
}

/* Returns whether it was refused. */
static bool try_damaged(const layout_t *layout)
{
    const int count = (int) layout->list->word_count;
    const int64_t values[] = {0, -1, draw(1, count), draw(-ARENA, ARENA), INT64_C(1) << 40};
    int64_t *words =
        memcpy(malloc(count * sizeof(*words)), layout->list->words, count * sizeof(*words));

    words[draw(0, count - 1)] = values[draw(0, COUNT_OF(values) - 1)];

    layout_t damaged = as_received(layout, words, draw(0, 9) ? count : draw(0, count));
    const bool is_taken = damaged.list && layout_is_sound(&damaged);
    if (is_taken)
        assert_within_its_bounds(&damaged);
    layout_release(&damaged);
    free(words);
    return !is_taken;
}

static void a_list_is_taken_only_if_it_is_sound(void **state)
{
    int refused = 0;

    (void) state;
    for (int round = 0; round < 2000; round++) {
        modelled_t *model = random_layout(draw(1, 8), 1);
        const layout_list_t *list = model->layout.list;

        if (list) {
            layout_t copy = as_received(&model->layout, list->words, list->word_count);

            assert_true(copy.list && layout_is_sound(&copy));
            assert_memory_equal(&copy.list->bounds, &list->bounds,
                                sizeof(*list) - offsetof(layout_list_t, bounds));
            layout_release(&copy);
            for (int i = 0; i < 20; i++)
                refused += try_damaged(&model->layout);
        }
        layout_release(&model->layout);
        free(model);
    }
    assert_true(refused > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(repeats_that_touch_merge),
        cmocka_unit_test(a_grid_of_offsets_is_strided),
        cmocka_unit_test(blocks_that_are_regular_once_merged_are_strided),
        cmocka_unit_test(a_few_neighbours_leave_a_list_of_one_size),
        cmocka_unit_test(a_list_does_not_grow_with_counts),
        cmocka_unit_test(bounds_do_not_wrap),
        cmocka_unit_test(any_range_of_any_layout_is_packed),
        cmocka_unit_test(a_list_is_taken_only_if_it_is_sound),
    };

    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
