/* Memory from cuMemCreate, which has no address until it is mapped. */
#ifndef CUDA_DOUBLE_PHYSICAL_H
#define CUDA_DOUBLE_PHYSICAL_H

#include <stdbool.h>
#include <sys/types.h>

#include "api/types.h"

struct physical {
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties;
    size_t size;
    off_t position; /* in the file that holds the bytes */
    unsigned handle_references;
    unsigned mappings;
};

/* A handle that was never issued, or has been released, breaks a rule. */
struct physical *physical_find(CUmemGenericAllocationHandle handle);

/* Puts the first bytes at a host address, inaccessible, or takes them away. */
bool physical_attach(struct physical *physical, char *backing, size_t size);
void physical_detach(struct physical *physical, char *backing, size_t size);

#endif
