/* A benchmark is a pattern of messages between ranks 0 and 1. The driver does all the rest. */
#ifndef BENCHMARKS_BENCHMARK_H
#define BENCHMARKS_BENCHMARK_H

#include "channel.h"

/* Messages above this size get fewer iterations by default. */
enum {
    LARGEST_SMALL_MESSAGE = 8192
};

struct iteration_counts {
    int timed;
    int warmup;
};

struct benchmark {
    const char *title;
    const char *summary; /* for --help */
    const char *figure;  /* its name and unit */

    bool windowed;    /* takes -W; otherwise the window is one message */
    bool both_ways;   /* rank 1 sends data too */
    bool has_layouts; /* its messages have gaps: takes --layout, and the modes that go with it */
    struct iteration_counts small, large;

    void (*iterate)(struct channel *channel, int rank);
    double (*compute_figure)(double seconds_per_iteration, int size, int window);
};

/* Returns the program's exit status. */
int benchmark_main(const struct benchmark *benchmark, int argc, char **argv);

#endif
