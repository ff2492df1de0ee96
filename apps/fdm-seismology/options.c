#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPT_VARIANT = UCHAR_MAX + 1,
    OPT_DECOMPOSITION,
    OPT_LANES,
    OPT_CHECKPOINT,
    OPT_STOP_AT,
    OPT_RESTART,
    OPT_OVERWRITE,
    OPT_CHECK,
    OPT_EXAMPLE
};

static const char short_options[] = ":d:o:h";
static const struct option long_options[] = {
    {"device", required_argument, NULL, 'd'},
    {"output", required_argument, NULL, 'o'},
    {"variant", required_argument, NULL, OPT_VARIANT},
    {"decomposition", required_argument, NULL, OPT_DECOMPOSITION},
    {"lanes", required_argument, NULL, OPT_LANES},
    {"checkpoint", required_argument, NULL, OPT_CHECKPOINT},
    {"stop-at", required_argument, NULL, OPT_STOP_AT},
    {"restart", no_argument, NULL, OPT_RESTART},
    {"overwrite", no_argument, NULL, OPT_OVERWRITE},
    {"check", no_argument, NULL, OPT_CHECK},
    {"example", no_argument, NULL, OPT_EXAMPLE},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const char help[] =
    "Usage: mpiexec -n RANKS fdm-seismology [OPTION]... [MODEL]\n"
    "Computes seismograms in a layered medium. Without a MODEL file it runs a small example.\n"
    "\n"
    "  -o, --output DIR         where results go (default: MODEL's name, ending in .out)\n"
    "  -d, --device API         auto (default), cuda or opencl\n"
    "      --variant NAME       how halos travel: cpu-marshal, gpu-marshal, accel,\n"
    "                           datatype (default) or enqueue\n"
    "      --decomposition HOW  3d (default), 2d for whole columns, or ranks as XxYxZ\n"
    "      --lanes N            cells in an OpenCL vector: 1, 2, 4, 8 or 16 (default: the\n"
    "                           device's own)\n"
    "      --checkpoint STEPS   save the state every so many steps, and at the end\n"
    "      --stop-at STEP       save the state and stop after that step\n"
    "      --restart            go on from the checkpoint in DIR, on any number of ranks\n"
    "      --overwrite          delete the results and checkpoint in DIR, and start afresh\n"
    "      --check              check and describe the model, and run nothing\n"
    "      --example            print the example's model file\n"
    "  -h, --help               print this text\n";

static bool parse_variant(const char *text, const struct variant **variant)
{
    static const struct variant *const variants[] = {&variant_cpu_marshal, &variant_gpu_marshal,
                                                     &variant_accel,       &variant_datatype,
                                                     &variant_enqueue,     NULL};
    const char *names[sizeof(variants) / sizeof(void *)];
    int count = 0;
    for (; variants[count]; count++)
        names[count] = variants[count]->name;

    int found = 0;
    if (!find_name("variant", names, count, text, strlen(text), &found))
        return false;
    *variant = variants[found];
    return true;
}

static bool parse_decomposition(const char *text, int *ranks)
{
    bool is_2d = strcasecmp(text, "2d") == 0;
    ranks[X] = ranks[Y] = 0;
    ranks[Z] = is_2d;
    if (is_2d || strcasecmp(text, "3d") == 0)
        return true;

    const char *rest = text;
    for (int axis = 0; axis < AXES; axis++) {
        char *end = NULL;
        long count = strtol(rest, &end, 10);
        if (count < 1 || count > INT_MAX || tolower((unsigned char) *end) != "xx"[axis])
            return reject("--decomposition takes 2d, 3d or ranks such as 1x2x4, not '%s'", text);
        ranks[axis] = (int) count;
        rest = end + 1;
    }

    int count = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    double needed = (double) ranks[X] * ranks[Y] * ranks[Z];
    return needed == count ||
           reject("--decomposition %s needs %g ranks, and there are %d", text, needed, count);
}

static bool parse_lanes(const char *text, int *lanes)
{
    return parse_count("--lanes", text, 1, ROW_ALIGNMENT, lanes) &&
           (ROW_ALIGNMENT % *lanes == 0 || reject("--lanes takes a power of 2, not '%s'", text));
}

static bool parse_option(struct options *options, int option, char **argv)
{
    switch (option) {
    case 'd':
        return parse_device_api(optarg, &options->api);
    case 'o':
        options->directory = optarg;
        return optarg[0] != '\0' || reject("--output needs a directory's name");
    case OPT_VARIANT:
        return parse_variant(optarg, &options->variant);
    case OPT_DECOMPOSITION:
        return parse_decomposition(optarg, options->ranks);
    case OPT_LANES:
        return parse_lanes(optarg, &options->lanes);
    case OPT_CHECKPOINT:
        return parse_count("--checkpoint", optarg, 1, INT_MAX, &options->checkpoint_steps);
    case OPT_STOP_AT:
        return parse_count("--stop-at", optarg, 1, INT_MAX, &options->last_step);
    case OPT_RESTART:
        options->restarts = true;
        return true;
    case OPT_OVERWRITE:
        options->overwrites = true;
        return true;
    case OPT_CHECK:
        options->only_checks = true;
        return true;
    case OPT_EXAMPLE:
        options->prints_example = true;
        return true;
    default:
        return reject_option(short_options, option, argv[optind - 1]);
    }
}

static bool settle(struct options *options, char **operands)
{
    options->model = operands[0];
    if (operands[0] && operands[1])
        return reject("unexpected argument '%s'", operands[1]);
    if (options->restarts && options->overwrites)
        return reject("--restart goes on, and --overwrite starts afresh: give only one");
    return true;
}

options_result_t options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.variant = &variant_datatype, .api = API_AUTO};

    int option = 0;
    while ((option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1) {
        if (option == 'h') {
            if (speaks_for_all())
                fputs(help, stdout);
            return OPTIONS_HELP;
        }
        if (!parse_option(options, option, argv))
            return OPTIONS_BAD;
    }
    return settle(options, argv + optind) ? OPTIONS_RUN : OPTIONS_BAD;
}
