#include "tally.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "rules.h"

#define PLAN_VARIABLE "CUDA_DOUBLE_FAIL"

/* A function with several ABIs has several rows, and uses the first. */
static struct tally tallies[] = {
#define FUNCTION(function, ...) {.name = #function},
#define STREAM_FUNCTION(function, ...) {.name = #function},
#define REFUSED(function, ...) {.name = #function},
#define OLD_ABI(function, since)
#include "api/functions.def"
    {0},
};

static struct tally *find(const char *name, size_t length)
{
    for (struct tally *tally = tallies; tally->name; tally++) {
        if (strncmp(tally->name, name, length) == 0 && tally->name[length] == '\0')
            return tally;
    }
    return NULL;
}

static bool skip(const char **text, char expected)
{
    if (**text != expected)
        return false;
    ++*text;
    return true;
}

/* Reads ":N". Returns 0 if it is not there. */
static unsigned long long read_field(const char **text)
{
    if (!skip(text, ':') || !isdigit((unsigned char) **text))
        return 0;

    char *end;
    unsigned long long number = strtoull(*text, &end, 10);
    *text = end;
    return number;
}

/* Reads "FUNCTION:N[+]:ERROR". */
static bool read_failure(const char **text)
{
    size_t length = strcspn(*text, ":");
    struct tally *tally = find(*text, length);
    *text += length;

    uint64_t countdown = read_field(text);
    bool repeats = skip(text, '+');
    unsigned long long error = read_field(text);
    if (!tally || countdown == 0 || error == 0 || error > INT_MAX)
        return false;
    tally->failure = (struct failure){countdown, repeats, (CUresult) error};
    return true;
}

/* Earlier than the other settings, so that cuInit itself can be made to fail. */
static void load_plan_once(void)
{
    static bool loaded;
    if (loaded)
        return;
    loaded = true;

    const char *plan = getenv(PLAN_VARIABLE);
    for (const char *text = plan; text && *text;) {
        if (!read_failure(&text) || (*text && !skip(&text, ',')))
            give_up("%s=%s: expected FUNCTION:N:ERROR or FUNCTION:N+:ERROR, comma-separated, with "
                    "a driver function's name without _v2 and two positive numbers",
                    PLAN_VARIABLE, plan);
    }
}

struct tally *tally_find(const char *name)
{
    load_plan_once();
    return find(name, strlen(name));
}

CUresult tally_count(struct tally *tally)
{
    struct failure *failure = &tally->failure;

    tally->calls++;
    if (failure->countdown == 0 || --failure->countdown > 0)
        return CUDA_SUCCESS;
    if (failure->repeats)
        failure->countdown = 1;
    return failure->error;
}

uint64_t tallies_sum(void)
{
    uint64_t sum = 0;

    for (const struct tally *tally = tallies; tally->name; tally++)
        sum += tally->calls;
    return sum;
}

void tallies_reset_calls(void)
{
    for (struct tally *tally = tallies; tally->name; tally++)
        tally->calls = 0;
}

void tallies_clear_failures(void)
{
    load_plan_once();
    for (struct tally *tally = tallies; tally->name; tally++)
        tally->failure.countdown = 0;
}
