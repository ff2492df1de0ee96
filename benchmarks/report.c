#include "report.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    FIRST_COLUMN_WIDTH = 10,
    FIGURE_WIDTH = 20,
    COMPARED_WIDTH = 12,
    RATIO_WIDTH = 18,
    VALIDATION_WIDTH = 12,
    DESCRIPTION_SIZE = 384,
};

/* Says what the figures are worth, wherever they are not a real accelerator's. */
static void describe_device(const device_t *device, char *text)
{
    const char *kind = device_kind_name(device_kind(device));
    const char *name = device_name(device);
    const char *link = getenv("CUDA_DOUBLE_LINK_MBPS");

    switch (device_class(device)) {
    case DEVICE_CLASS_HOST:
        snprintf(text, DESCRIPTION_SIZE, "%s", name);
        break;
    case DEVICE_CLASS_GPU:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s", kind, name);
        break;
    case DEVICE_CLASS_CPU:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s (no GPU: CPU figures)", kind, name);
        break;
    case DEVICE_CLASS_DOUBLE:
        snprintf(text, DESCRIPTION_SIZE, "%s on %s (no GPU: modelled figures, link %s%s)", kind,
                 name, link ? link : "unlimited", link ? " MB/s" : "");
        break;
    }
}

static const char *placement(device_kind_t kind)
{
    return kind == DEVICE_HOST ? "HOST (H)" : "DEVICE (D)";
}

static void print_settings(const struct benchmark *benchmark, const struct options *options)
{
    if (options->mode_count == 1)
        printf("# Mode: %s", channel_mode_name(options->modes[0]));
    else
        printf("# %s by mode", benchmark->figure);
    if (benchmark->windowed)
        printf("; window of %d", options->window);
    if (options->repetitions > 1)
        printf("; median of %d timings%s", options->repetitions,
               options->mode_count > 1 ? ", taken in turns" : "");
    putchar('\n');
}

static void print_column_names(const struct benchmark *benchmark, const struct options *options)
{
    printf("%-*s", FIRST_COLUMN_WIDTH, "# Size");
    if (options->mode_count == 1) {
        printf(" %*s", FIGURE_WIDTH - 1, benchmark->figure);
    } else {
        for (int i = 0; i < options->mode_count; i++)
            printf(" %*s", COMPARED_WIDTH - 1, channel_mode_name(options->modes[i]));
    }
    for (int i = 1; i < options->mode_count; i++) {
        char ratio[32];
        snprintf(ratio, sizeof(ratio), "%s/%s", channel_mode_name(options->modes[0]),
                 channel_mode_name(options->modes[i]));
        printf(" %*s", RATIO_WIDTH - 1, ratio);
    }
    if (options->validate)
        printf("%*s", VALIDATION_WIDTH, "Validation");
    putchar('\n');
}

void report_header(const struct benchmark *benchmark, const struct options *options,
                   const device_t *device, int rank)
{
    char mine[DESCRIPTION_SIZE] = "";
    char both[2][DESCRIPTION_SIZE];
    describe_device(device, mine);
    MPI_Gather(mine, DESCRIPTION_SIZE, MPI_CHAR, both, DESCRIPTION_SIZE, MPI_CHAR, 0,
               MPI_COMM_WORLD);
    if (rank != 0)
        return;

    printf("# mpi-accel %s Test\n", benchmark->title);
    printf("# Send Buffer on %s and Receive Buffer on %s\n", placement(options->memory[0]),
           placement(options->memory[1]));
    printf("# Rank 0: %s\n# Rank 1: %s\n", both[0], both[1]);
    print_settings(benchmark, options);
    print_column_names(benchmark, options);
    fflush(stdout);
}

void report_row(const struct options *options, int size, const double *figures, bool valid)
{
    int width = options->mode_count == 1 ? FIGURE_WIDTH : COMPARED_WIDTH;

    printf("%-*d", FIRST_COLUMN_WIDTH, size);
    for (int i = 0; i < options->mode_count; i++)
        printf(" %*.*f", width - 1, options->digits, figures[i]);
    for (int i = 1; i < options->mode_count; i++) {
        if (figures[i] > 0)
            printf(" %*.*f", RATIO_WIDTH - 1, options->digits, figures[0] / figures[i]);
        else
            printf(" %*s", RATIO_WIDTH - 1, "-"); /* the bandwidth of empty messages */
    }
    if (options->validate)
        printf("%*s", VALIDATION_WIDTH, valid ? "Pass" : "Fail");
    putchar('\n');
    fflush(stdout);
}
