#include "benchmark.h"

static void ping_pong(struct channel *channel, int rank)
{
    if (rank == 0) {
        channel->ops->send(channel);
        channel->ops->receive(channel);
    } else {
        channel->ops->receive(channel);
        channel->ops->send(channel);
    }
}

static double one_way_microseconds(double seconds, int size, int window)
{
    (void) size;
    (void) window;
    return seconds * 1e6 / 2;
}

int main(int argc, char **argv)
{
    static const struct benchmark latency = {
        .title = "Latency",
        .summary = "Measures half the time that a message takes from rank 0 to rank 1 and back.",
        .figure = "Latency (us)",
        .both_ways = true,
        .small = {.timed = 10000, .warmup = 100},
        .large = {.timed = 1000, .warmup = 10},
        .iterate = ping_pong,
        .compute_figure = one_way_microseconds,
    };
    return benchmark_main(&latency, argc, argv);
}
