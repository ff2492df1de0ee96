/* Reads a module's header and the signatures of its entries. Instructions are only stepped over. */
#ifndef CUDA_DOUBLE_PTX_H
#define CUDA_DOUBLE_PTX_H

#include "api/types.h"

struct ptx_parameter {
    size_t offset; /* in the packed form of the parameters */
    size_t size;
};

struct ptx_entry {
    char *name;
    struct ptx_parameter *parameters;
    size_t parameter_count;
    size_t parameter_bytes;
    size_t most_threads;      /* of a block, from .maxntid; 0 if there is none */
    size_t required_block[3]; /* from .reqntid; zeros if there is none */
};

struct ptx {
    struct ptx_entry *entries;
    size_t entry_count;
};

/* The result is cuModuleLoadData's. Only success leaves something to free. */
CUresult ptx_read(struct ptx *ptx, const char *image);
void ptx_free(struct ptx *ptx);

/* NULL if there is none. */
const struct ptx_entry *ptx_find(const struct ptx *ptx, const char *name);

#endif
