/*
 * Digests that ranks can make in pieces: each is the sum of a hash of every value with its index.
 * They are part of the checkpoint's format, and must not change.
 */
#ifndef FDM_DIGEST_H
#define FDM_DIGEST_H

#include "model.h"

enum model_aspect {
    ASPECT_GRID,
    ASPECT_STEP,
    ASPECT_LAYERS,
    ASPECT_SOURCES,
    ASPECT_RECEIVERS,
    ASPECTS
};

/* Of `count` 32-bit words, the first of which has the index `first`. */
uint64_t digest_words(const void *words, size_t count, uint64_t first);

/* Of all in the model that the fields and the samples depend on. */
void digest_model(const struct model *model, uint64_t *aspects);

#endif
