/* The driver: opens the devices, then times every mode at every size. */
#include "benchmark.h"

#include "options.h"
#include "report.h"
#include "validate.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXIT_USAGE = 2,
    EXIT_UNAVAILABLE = 77
};

struct run {
    const struct benchmark *benchmark;
    struct options options;
    int rank;
    device_t *device; /* may be host memory too */
    device_t *host;
    uint64_t validated_rounds;
};

/* One mode at one size. */
struct trial {
    struct channel channel;
    int iterations;
    int valid;
    double seconds[MAX_REPETITIONS]; /* per iteration */
};

static double time_back_to_back(const struct run *run, struct channel *channel, int iterations)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < iterations; i++)
        run->benchmark->iterate(channel, run->rank);
    return MPI_Wtime() - start;
}

/* Only rank 0's time counts. */
static double time_iterations(struct run *run, struct trial *trial, int iterations)
{
    if (!run->options.validate)
        return time_back_to_back(run, &trial->channel, iterations);

    double seconds = 0;
    for (int i = 0; i < iterations; i++) {
        uint64_t round = ++run->validated_rounds;
        validate_fill(&trial->channel, round);
        seconds += time_back_to_back(run, &trial->channel, 1);

        /* Checking must not take a core or the device from a peer whose clock still runs. */
        MPI_Barrier(MPI_COMM_WORLD);
        if (!validate_check(&trial->channel, round))
            trial->valid = false;
    }
    return seconds;
}

/* Tries ever more iterations, until they take long enough to predict from. */
static int iterations_for_duration(struct run *run, struct trial *trial)
{
    double wanted = run->options.duration_ms / 1e3;

    for (int tried = 1;; tried *= 2) {
        double seconds = time_iterations(run, trial, tried);
        MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        if (seconds >= wanted || tried > INT_MAX / 4)
            return tried;
        if (seconds >= wanted / 4)
            return (int) (tried * wanted / seconds);
    }
}

static void trial_prepare(struct run *run, struct trial *trial, channel_mode_t mode, int size)
{
    const struct benchmark *benchmark = run->benchmark;
    const struct options *options = &run->options;
    const struct channel_config config = {
        .mode = mode,
        .device = mode == MODE_HOST ? run->host : run->device,
        .peer = 1 - run->rank,
        .size = size,
        .sends = benchmark->both_ways || run->rank == 0 ? options->window : 0,
        .receives = benchmark->both_ways || run->rank == 1 ? options->window : 0,
        .separate_buffers = options->separate_buffers,
        .chunk_size = options->chunk_size,
    };
    channel_open(&trial->channel, &config);
    trial->valid = true;

    struct iteration_counts usual =
        size > LARGEST_SMALL_MESSAGE ? benchmark->large : benchmark->small;
    time_iterations(run, trial, options->warmup != OPTION_UNSET ? options->warmup : usual.warmup);

    if (options->duration_ms != OPTION_UNSET)
        trial->iterations = iterations_for_duration(run, trial);
    else
        trial->iterations = options->iterations != OPTION_UNSET ? options->iterations : usual.timed;
}

static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *) left;
    double b = *(const double *) right;
    return (a > b) - (a < b);
}

static double median(double *values, int count)
{
    qsort(values, (size_t) count, sizeof(*values), compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Returns whether all data arrived intact, as far as it was checked. */
static bool measure_size(struct run *run, int size)
{
    const struct options *options = &run->options;
    struct trial trials[MODE_COUNT];
    int modes = options->mode_count;

    for (int i = 0; i < modes; i++)
        trial_prepare(run, &trials[i], options->modes[i], size);

    /* The modes take turns, and turns at going first, so that a drifting machine favours none. */
    for (int repetition = 0; repetition < options->repetitions; repetition++) {
        for (int turn = 0; turn < modes; turn++) {
            struct trial *trial = &trials[(repetition + turn) % modes];
            trial->seconds[repetition] =
                time_iterations(run, trial, trial->iterations) / trial->iterations;
        }
    }

    double figures[MODE_COUNT];
    int valid = true;
    for (int i = 0; i < modes; i++) {
        double seconds = median(trials[i].seconds, options->repetitions);
        figures[i] = run->benchmark->compute_figure(seconds, size, options->window);
        valid = valid && trials[i].valid;
        channel_close(&trials[i].channel);
    }
    MPI_Allreduce(MPI_IN_PLACE, &valid, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (run->rank == 0)
        report_row(options, size, figures, valid);
    return valid;
}

static const char *why_unavailable(const struct options *options, device_kind_t kind)
{
    const char *reason = device_unavailable(kind);
    for (int i = 0; !reason && i < options->mode_count; i++) {
        if (options->modes[i] == MODE_DIRECT)
            reason = device_mpi_unavailable(kind);
    }
    return reason;
}

/* If not, the first rank that cannot run says why. */
static bool both_ranks_can_run(const struct run *run)
{
    device_kind_t kind = run->options.memory[run->rank];
    const char *reason = why_unavailable(&run->options, kind);

    int first_unable = reason ? run->rank : INT_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &first_unable, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (reason && first_unable == run->rank)
        fprintf(stderr, "%s: rank %d cannot use %s: %s\n", program_invocation_short_name, run->rank,
                device_kind_name(kind), reason);
    return first_unable == INT_MAX;
}

/* Ranks on one node take different devices if there are enough. */
static device_t *open_own_device(device_kind_t kind)
{
    MPI_Comm node = MPI_COMM_NULL;
    int node_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &node_rank);
    MPI_Comm_free(&node);
    return device_open(kind, node_rank % device_count(kind));
}

static bool measure_all_sizes(struct run *run)
{
    const struct options *options = &run->options;
    bool valid = true;

    run->host = device_open(DEVICE_HOST, 0);
    run->device = open_own_device(options->memory[run->rank]);
    report_header(run->benchmark, options, run->device, run->rank);

    for (long long size = options->min_size; size <= options->max_size; size = size ? 2 * size : 1)
        valid = measure_size(run, (int) size) && valid;

    device_close(run->device);
    device_close(run->host);
    return valid;
}

static int run_command_line(const struct benchmark *benchmark, int argc, char **argv)
{
    struct run run = {.benchmark = benchmark};
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &run.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    options_result_t parsed = options_parse(&run.options, benchmark, argc, argv, run.rank == 0);
    if (parsed != OPTIONS_RUN)
        return parsed == OPTIONS_HELP ? EXIT_SUCCESS : EXIT_USAGE;
    if (ranks != 2) {
        if (run.rank == 0)
            fprintf(stderr, "%s: needs 2 ranks, not %d: start it with mpiexec -n 2\n",
                    program_invocation_short_name, ranks);
        return EXIT_USAGE;
    }
    if (!both_ranks_can_run(&run))
        return EXIT_UNAVAILABLE;
    return measure_all_sizes(&run) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int benchmark_main(const struct benchmark *benchmark, int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int status = run_command_line(benchmark, argc, argv);
    MPI_Finalize();
    return status;
}
