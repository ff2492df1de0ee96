#include "fatal.h"

#include <errno.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fatal(const char *format, ...)
{
    char message[512];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    /* One write, so that the messages of several ranks do not mix. */
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);

    int initialized = 0;
    int finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (initialized && !finalized)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void *calloc_or_die(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        fatal("out of memory for %zu items of %zu bytes", count, size);
    return memory;
}

void *realloc_or_die(void *memory, size_t count, size_t size)
{
    void *moved = reallocarray(memory, count ? count : 1, size ? size : 1);
    if (!moved)
        fatal("out of memory for %zu items of %zu bytes", count, size);
    return moved;
}
