#include "rules.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RULE_NAME(rule, name) [rule] = (name),

void rule_broken(enum rule rule, const char *format, ...)
{
    static const char *const names[] = {RULES(RULE_NAME)};
    char detail[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(detail, sizeof(detail), format, arguments);
    va_end(arguments);
    fprintf(stderr, "cuda-double: rule %s broken: %s\n", names[rule], detail);
    abort();
}

void give_up(const char *format, ...)
{
    char reason[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof(reason), format, arguments);
    va_end(arguments);
    fprintf(stderr, "cuda-double: %s\n", reason);
    _exit(EXIT_FAILURE); /* exit handlers might call the driver, whose lock is held */
}

void *allocate(size_t size)
{
    return memset(reallocate(NULL, size), 0, size);
}

void *reallocate(void *memory, size_t size)
{
    memory = realloc(memory, size);
    if (!memory)
        give_up("out of host memory for a record of %zu bytes", size);
    return memory;
}
