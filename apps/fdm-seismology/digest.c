#include "digest.h"

#include <math.h>
#include <string.h>

/* SplitMix64's mixer is a bijection, so a change to any one word changes the digest. */
static uint64_t mix(uint64_t index, uint64_t value)
{
    uint64_t bits = value + (index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

uint64_t digest_words(const void *words, size_t count, uint64_t first)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t word = 0;
        memcpy(&word, (const char *) words + i * sizeof(word), sizeof(word));
        sum += mix(first + i, word);
    }
    return sum;
}

struct digest {
    uint64_t sum, count;
};

static void add_number(struct digest *digest, double number)
{
    uint64_t bits = 0;
    if (number != 0)
        memcpy(&bits, &number, sizeof(bits));
    digest->sum += mix(digest->count++, bits);
}

static void add_text(struct digest *digest, const char *text)
{
    do
        add_number(digest, *text);
    while (*text++);
}

static uint64_t digest_grid(const struct grid *grid)
{
    struct digest digest = {0};
    add_number(&digest, grid->spacing);
    add_number(&digest, grid->absorbing_cells);
    add_number(&digest, grid->has_free_surface);
    for (int axis = 0; axis < AXES; axis++) {
        add_number(&digest, grid->corner[axis]);
        add_number(&digest, grid->region.size[axis]);
    }
    return digest.sum;
}

/* A tensor may have come through sin() and cos(), whose last bits differ between machines. */
static void add_moment(struct digest *digest, const double (*moment)[AXES])
{
    double largest = 0;
    for (int i = 0; i < AXES * AXES; i++)
        largest = fmax(largest, fabs(moment[i / AXES][i % AXES]));
    add_number(digest, (float) largest);
    for (int i = 0; largest > 0 && i < AXES * AXES; i++)
        add_number(digest, round(moment[i / AXES][i % AXES] / largest * 0x1p24));
}

static void add_position(struct digest *digest, const double *position)
{
    for (int axis = 0; axis < AXES; axis++)
        add_number(digest, position[axis]);
}

void digest_model(const struct model *model, uint64_t *aspects)
{
    struct digest step = {0}, layers = {0}, sources = {0}, receivers = {0};

    add_number(&step, model->step);
    for (int i = 0; i < model->layer_count; i++) {
        add_number(&layers, model->layers[i].bottom);
        add_number(&layers, model->layers[i].vp);
        add_number(&layers, model->layers[i].vs);
        add_number(&layers, model->layers[i].density);
        add_number(&layers, (float) model->layers[i].friction);
    }
    for (int i = 0; i < model->source_count; i++) {
        const struct source *source = &model->sources[i];
        add_position(&sources, source->position);
        add_moment(&sources, source->moment);
        add_text(&sources, source->function->name);
        add_number(&sources, source->start);
        add_number(&sources, source->width);
    }
    for (int i = 0; i < model->receiver_count; i++)
        add_position(&receivers, model->receivers[i].position);

    aspects[ASPECT_GRID] = digest_grid(&model->grid);
    aspects[ASPECT_STEP] = step.sum;
    aspects[ASPECT_LAYERS] = layers.sum;
    aspects[ASPECT_SOURCES] = sources.sum;
    aspects[ASPECT_RECEIVERS] = receivers.sum;
}
