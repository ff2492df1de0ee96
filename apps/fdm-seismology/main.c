/* fdm-seismology: elastic waves in a layered medium, by staggered finite differences. */
#include "own_device.h"
#include "run.h"
#include "text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

DEVICE_EMBED_TEXT(example_model, "example.ini");

/* In the current directory, after the model's name. */
static char *default_directory(const char *model)
{
    const char *name = basename(model);
    const char *point = strrchr(name, '.');
    size_t length = point && point != name ? (size_t) (point - name) : strlen(name);
    return text_format("%.*s.out", (int) length, name);
}

static void describe_model(const struct model *model)
{
    const struct grid *grid = &model->grid;
    if (model->title[0])
        printf("# %s\n", model->title);
    printf("# Grid: %dx%dx%d cells of %g m, with absorbing layers of %d%s\n", grid->cells.size[X],
           grid->cells.size[Y], grid->cells.size[Z], grid->spacing, grid->absorbing_cells,
           grid->has_free_surface ? " and a free surface" : "");
    printf("# Time: %d steps of %g s, which is %.0f%% of the stable limit\n", model->steps,
           model->step, 100 * model->step / model->stable_step);
    printf("# Layers: %d; sources: %d; receivers: %d\n", model->layer_count, model->source_count,
           model->receiver_count);
    for (int i = 0; i < model->layer_count; i++) {
        if (model->layers[i].friction > 0)
            printf("# Layer %d: friction %.2g in the absorbing layers\n", i + 1,
                   model->layers[i].friction);
    }
}

static int lanes_on(const device_t *device, int wanted)
{
    if (device_kind(device) == DEVICE_CUDA)
        return 1;
    return wanted > 0 ? wanted : MIN(device_vector_width(device), ROW_ALIGNMENT);
}

static int run_on_device(const struct options *options, const struct model *model,
                         const struct decomposition *decomposition)
{
    device_t *device = open_given_device(options->api, wavefield_source);
    if (!device)
        return EXIT_UNAVAILABLE;
    print_all_devices(device);
    fflush(stdout);

    struct queue queue;
    struct wavefield wavefield;
    bool is_done = false;
    queue_open(&queue, device, lanes_on(device, options->lanes));
    if (wavefield_open(&wavefield, model, decomposition, &queue)) {
        is_done = run_to_end(options, &wavefield);
        wavefield_close(&wavefield);
    }
    queue_close(&queue);
    device_close(device);
    return is_done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run_model(const struct options *options, const struct model *model)
{
    struct decomposition decomposition;
    if (!decomposition_open(&decomposition, &model->grid, options->ranks))
        return EXIT_USAGE;

    if (speaks_for_all()) {
        describe_model(model);
        printf("# Ranks: %dx%dx%d; variant: %s\n", decomposition.ranks[X], decomposition.ranks[Y],
               decomposition.ranks[Z], options->variant->name);
    }
    int status =
        options->only_checks ? EXIT_SUCCESS : run_on_device(options, model, &decomposition);
    decomposition_close(&decomposition);
    return status;
}

static int run_options(struct options options)
{
    if (options.prints_example)
        return !speaks_for_all() || fputs(example_model, stdout) >= 0 ? EXIT_SUCCESS : EXIT_FAILURE;

    /* The example's results are always the same, so it may replace them. No model's go there. */
    char *directory = options.model ? default_directory(options.model) : text_format("fdm-example");
    if (!options.directory) {
        options.directory = directory;
        options.overwrites |= !options.model;
    }

    struct model model;
    config_t *config =
        options.model ? config_load(options.model) : config_parse("example", example_model);
    int status = model_read(&model, config) ? run_model(&options, &model) : EXIT_USAGE;
    model_free(&model);
    config_free(config);
    free(directory);
    return status;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);

    struct options options;
    options_result_t result = options_parse(&options, argc, argv);
    int status = result == OPTIONS_RUN    ? run_options(options)
                 : result == OPTIONS_HELP ? EXIT_SUCCESS
                                          : EXIT_USAGE;
    MPI_Finalize();
    return status;
}
