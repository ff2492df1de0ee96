#include "util/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MESSAGE_SIZE = 256
};

static _Thread_local char cause[MESSAGE_SIZE];

void accel_set_cause(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
}

const char *accel_cause(void)
{
    return cause;
}

/* One write, so that the lines of different ranks do not mix. */
static void print(const char *severity, const char *format, va_list arguments)
{
    char message[2 * MESSAGE_SIZE];

    vsnprintf(message, sizeof(message), format, arguments);
    fprintf(stderr, "mpi-accel: %s: %s\n", severity, message);
}

void accel_warn(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print("warning", format, arguments);
    va_end(arguments);
}

void accel_die(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print("fatal", format, arguments);
    va_end(arguments);
    abort();
}

static void *or_die(void *memory, size_t size)
{
    if (!memory)
        accel_die("out of host memory for %zu bytes", size);
    return memory;
}

void *accel_malloc(size_t size)
{
    return or_die(malloc(size), size);
}

void *accel_zalloc(size_t size)
{
    return or_die(calloc(1, size), size);
}

void *accel_realloc(void *memory, size_t size)
{
    return or_die(realloc(memory, size), size);
}
