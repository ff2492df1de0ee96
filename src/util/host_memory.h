/* The process's address space. */

#ifndef UTIL_HOST_MEMORY_H
#define UTIL_HOST_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Without touching it. Takes several system calls. */
bool host_can_read(const void *address);

/* For memory that a device may pin: zeros, or the pages of a file if there is a descriptor.
 * A forked child gets none of it. Returns NULL, with errno, if it fails; munmap frees it. */
void *host_map(size_t size, int descriptor);

#endif
