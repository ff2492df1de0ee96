#include "arguments.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAMES_SIZE = 512
};

bool speaks_for_all(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0;
}

bool as_on_rank_0(bool verdict)
{
    MPI_Bcast(&verdict, 1, MPI_C_BOOL, 0, MPI_COMM_WORLD);
    return verdict;
}

bool reject(const char *format, ...)
{
    char message[2 * NAMES_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof(message), format, args);
    va_end(args);

    if (speaks_for_all())
        fprintf(stderr, "%s: %s\nTry '%s --help'.\n", program_invocation_short_name, message,
                program_invocation_short_name);
    return false;
}

bool no_rank_has(const char *problem)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    int first = problem ? rank : INT_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (problem && first == rank)
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, problem);
    return first == INT_MAX;
}

bool reject_option(const char *short_options, int problem, const char *argument)
{
    if (problem == ':')
        return reject("%s needs a value", argument);
    if (optopt != 0 && strncmp(argument, "--", 2) == 0 && strchr(argument, '=') &&
        (optopt > UCHAR_MAX || strchr(short_options, optopt)))
        return reject("%.*s takes no value", (int) strcspn(argument, "="), argument);
    if (optopt != 0 && !strchr(short_options, optopt))
        return reject("unknown option '-%c'", optopt);
    return reject("unknown option '%s'", argument);
}

bool parse_count(const char *option, const char *text, int min, int max, int *count)
{
    char *end = NULL;
    long long value = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || value < min || value > max)
        return reject("%s takes a whole number from %d to %d, not '%s'", option, min, max, text);
    *count = (int) value;
    return true;
}

bool parse_either(const char *option, const char *text, const char *first, const char *second,
                  bool *is_second)
{
    *is_second = strcmp(text, second) == 0;
    if (!*is_second && strcmp(text, first) != 0)
        return reject("%s is %s or %s, not '%s'", option, first, second, text);
    return true;
}

bool parse_accelerator(const char *text, device_kind_t *kind)
{
    bool is_opencl = false;
    if (!parse_either("-d", text, "cuda", "opencl", &is_opencl))
        return false;
    *kind = is_opencl ? DEVICE_OPENCL_ATTACH : DEVICE_CUDA;
    return true;
}

static bool is_named(const char *name, const char *text, size_t length)
{
    return strlen(name) == length && strncmp(name, text, length) == 0;
}

bool find_name(const char *what, const char *const *names, int count, const char *item,
               size_t length, int *found)
{
    char offered[NAMES_SIZE] = "";

    for (int i = 0; i < count; i++) {
        if (!names[i])
            continue;
        if (is_named(names[i], item, length)) {
            *found = i;
            return true;
        }
        size_t used = strlen(offered);
        snprintf(offered + used, sizeof(offered) - used, "%s%s", used ? ", " : "", names[i]);
    }
    return reject("there is no %s '%.*s', only %s", what, (int) length, item, offered);
}
