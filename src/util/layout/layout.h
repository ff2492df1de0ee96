/* Where the bytes of a datatype lie, in one canonical form: contiguous, strided, or a block list
 * that may itself be strided. It knows nothing of MPI or of devices. Not thread safe.
 */

#ifndef UTIL_LAYOUT_H
#define UTIL_LAYOUT_H

#include "util/accel/kernels/shape.h"

#include <stddef.h>
#include <sys/queue.h>

/* From the lowest byte to just past the highest. Clamped, if that overflows. */
typedef struct {
    int64_t low, high;
} layout_bounds_t;

/* Someone's copy of a list, which goes when the list does. */
typedef struct layout_image {
    LIST_ENTRY(layout_image) link;
    void (*destroy)(struct layout_image *image); /* also unlinks it */
} layout_image_t;

/* Never changes, and is shared by all the layouts that repeat it. */
typedef struct {
    size_t references;
    LIST_HEAD(, layout_image) images;
    layout_bounds_t bounds;
    uint64_t blocks;
    uint64_t offset_bits; /* all its offsets and sizes, ORed */
    size_t word_count;
    int64_t words[]; /* see shape.h */
} layout_list_t;

/* Empty when zeroed. */
typedef struct {
    uint64_t size; /* packed */
    shape_t shape;
    layout_list_t *list; /* a reference, unless the layout is borrowed */
} layout_t;

/* Building */

layout_t layout_block(uint64_t size);
layout_t layout_retain(const layout_t *layout);
void layout_release(layout_t *layout);

void layout_shift(layout_t *layout, int64_t bytes);
void layout_repeat(layout_t *layout, uint64_t count, int64_t stride);

/* The same as a borrowed layout, which costs nothing but cannot be built on. */
layout_t layout_times(const layout_t *layout, uint64_t count, int64_t stride);

typedef struct {
    const layout_t *layout;
    int64_t displacement;
    uint64_t count;
    int64_t stride;
} layout_member_t;

/* The members in turn. The result is strided if they are regular. */
layout_t layout_join(const layout_member_t members[], size_t count);

/* The same bytes as a list of one entry, which leaves every dimension free. */
layout_t layout_nest(const layout_t *layout);

/* From another process */

/* Makes a list from the words of that process's own, or returns NULL if they are not one. */
layout_list_t *layout_list_from(const void *words, size_t size);

/* Whether the size, the shape and the list agree. */
bool layout_is_sound(const layout_t *layout);

/* For whoever makes a list: its bounds, blocks and offset bits are those of its entries. */
void layout_list_begin_summary(layout_list_t *list);
void layout_list_add_to_summary(layout_list_t *list, const layout_t *entry);

/* Asking. The layout must not be empty. */

bool layout_is_contiguous(const layout_t *layout);
uint64_t layout_blocks(const layout_t *layout);
layout_bounds_t layout_bounds(const layout_t *layout);

/* A power of two divides this if it divides every offset and size. */
uint64_t layout_offset_bits(const layout_t *layout);

/* The first cell, with as many inner dimensions as keep it within `most_blocks`. Borrowed. */
layout_t layout_cell(const layout_t *layout, uint64_t most_blocks);

/* Equal blocks at equal distances. */
typedef struct {
    int64_t offset;
    uint64_t width;
    uint64_t rows;
    int64_t stride;
} layout_rect_t;

/* What starts at packed byte `first`, up to `limit` bytes of it. */
layout_rect_t layout_rect_at(const layout_t *layout, uint64_t first, uint64_t limit);
layout_t layout_of_rect(layout_rect_t rect);
layout_bounds_t layout_rect_bounds(layout_rect_t rect);

/* For a layout whose offsets are host addresses: packs or unpacks a range. */
void layout_copy(const layout_t *layout, bool packs, uint64_t first, uint64_t size, char *packed);

#endif
