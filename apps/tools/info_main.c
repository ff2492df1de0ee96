/* mpiaccel-info: what the library finds, and which device each rank would get. */
#include "fatal.h"
#include "info.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PROCEED = -1,
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: [mpiexec -n N] mpiaccel-info [--devices QUERY] [--check] [--json]\n"
    "Prints the version, the back ends and devices found, their affinity, the device that each\n"
    "rank would get, and the tunables.\n"
    "\n"
    "  -d, --devices QUERY  map ranks as MPIX_Accel_get_device does for this query, such as\n"
    "                       'SELECT TOP 2 PER NODE WHERE type = gpu ORDER BY global_memory DESC'\n"
    "  -c, --check          try a transfer between each pair of ranks, and print route and rate\n"
    "  -j, --json           print JSON\n"
    "  -h, --help           print this\n"
    "\n"
    "The status is 1 if a transfer gave wrong data, and 2 for a bad option or query.\n";

static const char advice[] =
    "Some ranks see no device, so they can use only host memory. Install one of these:\n"
    "  for an NVIDIA GPU   its driver, with libcuda.so.1 (Debian: nvidia-driver, libcuda1)\n"
    "  for another GPU     an OpenCL loader and the GPU's platform (Debian: ocl-icd-libopencl1,\n"
    "                      and intel-opencl-icd or mesa-opencl-icd)\n"
    "  without a GPU       OpenCL on the CPU (Debian: ocl-icd-libopencl1, pocl-opencl-icd)\n"
    "If one is installed, look at CUDA_VISIBLE_DEVICES, MPIR_CVAR_ENABLE_GPU and "
    "MPICH_GPU_SUPPORT_ENABLED.";

typedef struct {
    const char *query;
    bool checks, prints_json;
} options_t;

static int rank;

/* Returns an exit status, or PROCEED. */
static int parse_options(int argc, char **argv, options_t *options)
{
    static const struct option known[] = {{"devices", required_argument, NULL, 'd'},
                                          {"check", no_argument, NULL, 'c'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    int option;

    opterr = rank == 0;
    while ((option = getopt_long(argc, argv, "d:cjh", known, NULL)) != -1 && option != '?') {
        if (option == 'h') {
            if (rank == 0)
                fputs(usage, stdout);
            return EXIT_SUCCESS;
        }
        options->query = option == 'd' ? optarg : options->query;
        options->checks |= option == 'c';
        options->prints_json |= option == 'j';
    }
    if (option == -1 && optind == argc)
        return PROCEED;
    if (rank == 0 && option == -1)
        fprintf(stderr, "mpiaccel-info: unexpected argument '%s'\n", argv[optind]);
    if (rank == 0)
        fputs("Try mpiaccel-info --help.\n", stderr);
    return EXIT_USAGE;
}

/* The cause, without MPICH's stack of calls. */
static void print_error(int error)
{
    char message[MPI_MAX_ERROR_STRING];
    int length;

    MPI_Error_string(error, message, &length);

    const char *cause = strstr(message, "the query");
    fprintf(stderr, "mpiaccel-info: %s\n", cause ? cause : message);
}

/* Returns NULL if the query is wrong. */
static json_t *choose_device(const char *query, MPIX_Accel_device *given)
{
    int count;

    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    const int error = MPIX_Accel_get_device(MPI_COMM_WORLD, query, given);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    if (error != MPI_SUCCESS) {
        if (rank == 0)
            print_error(error);
        return NULL;
    }

    MPIX_Accel_get_device_count(&count);
    MPIX_Accel_device *selected = calloc_or_die(count + 1, sizeof(*selected));
    MPIX_Accel_select_devices(MPI_COMM_WORLD, query, count, selected, &count);
    json_t *process = info_describe_process(selected, count, given);
    free(selected);
    return process;
}

/* Takes the arrays. `pairs` may be NULL. */
static json_t *make_report(const options_t *options, json_t *ranks, json_t *pairs)
{
    json_t *report = json_pack(
        "{sO ss so? so so so*}", "version", json_object_get(json_array_get(ranks, 0), "version"),
        "mpich_version", MPICH_VERSION, "query", options->query ? info_text(options->query) : NULL,
        "ranks", ranks, "tunables", info_describe_tunables(), "check", pairs);

    for (size_t i = 0; i < json_array_size(ranks); i++) {
        if (json_array_size(json_object_get(json_array_get(ranks, i), "devices")) == 0)
            json_object_set_new(report, "advice", json_string(advice));
    }
    return report;
}

static bool are_all_correct(const json_t *pairs)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        if (!json_is_true(json_object_get(json_array_get(pairs, i), "correct")))
            return false;
    }
    return true;
}

static int run(const options_t *options)
{
    MPIX_Accel_device given;
    json_t *process = choose_device(options->query, &given);

    if (!process)
        return EXIT_USAGE;

    json_t *ranks = info_gather(process);
    json_t *pairs = options->checks ? info_check_pairs(&given) : NULL;
    if (rank != 0)
        return EXIT_SUCCESS;

    json_t *report = make_report(options, ranks, pairs);
    if (options->prints_json) {
        json_dumpf(report, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        info_print(report);
    }

    const bool is_correct = are_all_correct(pairs);
    json_decref(report);
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal("cannot write the report");
    return is_correct ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static char output[BUFSIZ];
    options_t options = {0};
    int provided;

    MPI_Init(&argc, &argv);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* MPI_Init has made it unbuffered. */
    setvbuf(stdout, output, _IOFBF, sizeof(output));

    int status = parse_options(argc, argv, &options);
    if (status == PROCEED)
        status = run(&options);
    MPI_T_finalize();
    MPI_Finalize();
    return status;
}
