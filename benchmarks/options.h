/* The command line that all benchmarks share. */
#ifndef BENCHMARKS_OPTIONS_H
#define BENCHMARKS_OPTIONS_H

#include "benchmark.h"

enum {
    OPTION_UNSET = -1,
    MAX_REPETITIONS = 1000
};

struct options {
    device_kind_t memory[2];   /* by rank */
    device_kind_t idle_device; /* opened though no buffer is on it; or DEVICE_HOST */
    int min_size, max_size;
    bool layouts[LAYOUT_COUNT]; /* those chosen */
    bool counts;
    int iterations, warmup; /* or OPTION_UNSET */
    int duration_ms;        /* or OPTION_UNSET */
    int repetitions;
    int window;
    bool separate_buffers;
    bool validate;
    channel_mode_t modes[MODE_COUNT];
    int mode_count;
    int chunk_size; /* or 0 */
    int digits;
};

typedef enum {
    OPTIONS_RUN,
    OPTIONS_HELP,
    OPTIONS_BAD
} options_result_t;

/* Prints the help or the error only if `talk`, so that one rank can speak for all. */
options_result_t options_parse(struct options *options, const struct benchmark *benchmark, int argc,
                               char **argv, bool talk);

#endif
