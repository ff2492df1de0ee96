/* Ending the job on an error that a benchmark or application cannot recover from. */
#ifndef APPS_COMMON_FATAL_H
#define APPS_COMMON_FATAL_H

#include <stddef.h>

/* Prints the message after the program's name, and ends all ranks. Works without MPI too. */
_Noreturn void fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* calloc() and reallocarray() that never return NULL. */
void *calloc_or_die(size_t count, size_t size);
void *realloc_or_die(void *memory, size_t count, size_t size);

#endif
