#include "routes.h"

#include "check.h"
#include "tool.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

typedef enum {
    MESSAGES,
    BYTES,
    UNIT_COUNT
} unit_t;

static const char *const route_names[ROUTE_COUNT] = {
    [ROUTE_EAGER_SEND] = "eager_send",       [ROUTE_PIPELINE_SEND] = "pipeline_send",
    [ROUTE_PIPELINE_RECV] = "pipeline_recv", [ROUTE_WRITE_BEHIND_RECV] = "write_behind_recv",
    [ROUTE_LOCAL_COPY] = "local_copy",
};
static const char *const unit_names[UNIT_COUNT] = {"messages", "bytes"};

static struct tally {
    uint64_t origin;
    _Atomic uint64_t least;
    _Atomic uint64_t most;
} tallies[ROUTE_COUNT][UNIT_COUNT];

static uint64_t counted(route_t route, unit_t unit)
{
    char name[64];
    snprintf(name, sizeof(name), "accel_%s_%s", route_names[route], unit_names[unit]);
    return tool_read(name) - tallies[route][unit].origin;
}

void routes_allow(route_t route, size_t bytes)
{
    tallies[route][MESSAGES].most += 1;
    tallies[route][BYTES].most += bytes;
}

void routes_expect(route_t route, size_t bytes)
{
    tallies[route][MESSAGES].least += 1;
    tallies[route][BYTES].least += bytes;
    routes_allow(route, bytes);
}

void routes_reset(void)
{
    for (route_t route = 0; route < ROUTE_COUNT; route++) {
        for (unit_t unit = 0; unit < UNIT_COUNT; unit++) {
            struct tally *tally = &tallies[route][unit];
            tally->origin += counted(route, unit);
            tally->least = 0;
            tally->most = 0;
        }
    }
}

void routes_check(void)
{
    for (route_t route = 0; route < ROUTE_COUNT; route++) {
        for (unit_t unit = 0; unit < UNIT_COUNT; unit++) {
            uint64_t actual = counted(route, unit);
            uint64_t least = tallies[route][unit].least;
            uint64_t most = tallies[route][unit].most;
            if (actual < least || actual > most)
                FAIL("%s carried %" PRIu64 " %s, not %" PRIu64 " to %" PRIu64, route_names[route],
                     actual, unit_names[unit], least, most);
        }
    }
    routes_reset();
}

void routes_await(void)
{
    for (route_t route = 0; route < ROUTE_COUNT; route++) {
        while (counted(route, MESSAGES) < tallies[route][MESSAGES].least) {
            int found;
            MPI_Status status;
            MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
        }
    }
}
