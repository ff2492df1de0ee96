/* Asking about an address without touching it. */

#ifndef UTIL_HOST_MEMORY_H
#define UTIL_HOST_MEMORY_H

#include <stdbool.h>

/* Takes several system calls. */
bool host_can_read(const void *address);

#endif
