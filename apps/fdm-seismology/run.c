#include "run.h"

#include "checkpoint.h"
#include "directory.h"
#include "pinned.h"
#include "seismograms.h"
#include "snapshots.h"
#include "speed.h"
#include "text.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#define ADVICE                                                                                     \
    ": if the model has soft layers, give them and those above more friction, or widen the region"

struct run {
    const struct options *options;
    struct simulation simulation;
    struct snapshots snapshots;
    char *checkpoint;
    int first_step, last_step;
    double started, last_said;
};

static bool is_due(int step, int interval)
{
    return interval > 0 && step % interval == 0;
}

static int steps_until_due(int step, int interval)
{
    return interval > 0 ? interval - step % interval : INT_MAX;
}

static int next_batch(const struct run *run)
{
    const struct simulation *simulation = &run->simulation;
    int step = simulation->step;
    int until_output = MIN(steps_until_due(step, simulation->model->snapshot_steps),
                           steps_until_due(step, run->options->checkpoint_steps));
    return MIN(MIN(simulation->batch_steps, run->last_step - step), until_output);
}

static void show_progress(struct run *run, int batch)
{
    const struct simulation *simulation = &run->simulation;
    int done = simulation->step - run->first_step;
    int total = run->last_step - run->first_step;
    bool is_wanted = false;
    for (int step = done - batch + 1; step <= done; step++)
        is_wanted |= progress_is_due(step, total, &run->last_said);
    if (!is_wanted)
        return;

    printf("Step %d of %d, at %.4g s; %.0f s to go\n", simulation->step, simulation->model->steps,
           simulation->step * simulation->model->step,
           (MPI_Wtime() - run->started) / done * (total - done));
    fflush(stdout);
}

/* The snapshot goes first, since a restart from this step's checkpoint would not write it. */
static bool write_what_is_due(struct run *run)
{
    struct simulation *simulation = &run->simulation;
    const struct options *options = run->options;
    bool saves_last = options->checkpoint_steps > 0 || options->last_step > 0;
    bool saves = is_due(simulation->step, options->checkpoint_steps) ||
                 (saves_last && simulation->step == run->last_step);

    if (is_due(simulation->step, simulation->model->snapshot_steps) &&
        !snapshots_write(&run->snapshots))
        return false;
    return !saves || checkpoint_write(simulation, run->checkpoint);
}

static bool report_blow_up(const struct simulation *simulation)
{
    char *problem = text_format("the fields have blown up by step %d" ADVICE, simulation->step);
    no_rank_has(problem);
    free(problem);
    return false;
}

static bool step_and_write(struct run *run)
{
    struct simulation *simulation = &run->simulation;

    MPI_Barrier(MPI_COMM_WORLD);
    queue_restart_clock(simulation->queue);
    run->started = run->last_said = MPI_Wtime();
    while (simulation->step < run->last_step) {
        int batch = next_batch(run);
        if (!simulation_advance(simulation, batch))
            return report_blow_up(simulation);
        if (!write_what_is_due(run))
            return false;
        show_progress(run, batch);
        queue_charge(simulation->queue, PHASE_OUTPUT);
    }

    bool is_written = as_on_rank_0(
        speaks_for_all() && seismograms_write(simulation->model, simulation->receivers.samples,
                                              simulation->step + 1, run->options->directory));
    queue_charge(simulation->queue, PHASE_OUTPUT);
    return is_written;
}

static void report(const struct run *run)
{
    const struct simulation *simulation = &run->simulation;
    if (simulation->step > run->first_step) {
        timers_print(&simulation->queue->timers);
        speed_print(simulation->wavefield, simulation->step - run->first_step);
        pinned_print();
    }
    if (!speaks_for_all())
        return;
    printf("Results up to step %d are in %s\n", simulation->step, run->options->directory);
    if (receivers_see_growth(&simulation->receivers, simulation->step))
        fputs("fdm-seismology: warning: the motion grows after all waves have passed" ADVICE "\n",
              stderr);
}

static bool run_from_here(struct run *run)
{
    struct simulation *simulation = &run->simulation;
    const struct model *model = simulation->model;
    const struct options *options = run->options;

    run->first_step = simulation->step;
    if (run->last_step < run->first_step)
        return reject("the checkpoint is at step %d, past --stop-at", run->first_step);
    if (!directory_loses_nothing(options->directory, run->last_step))
        return false;
    if (options->restarts && speaks_for_all())
        printf("Restarting from step %d\n", run->first_step);

    if (model->snapshot_steps > 0)
        snapshots_open(&run->snapshots, simulation, options->directory);
    bool is_done = step_and_write(run);
    if (model->snapshot_steps > 0)
        snapshots_close(&run->snapshots);
    if (is_done)
        report(run);
    return is_done;
}

bool run_to_end(const struct options *options, struct wavefield *wavefield)
{
    const int steps = wavefield->model->steps;
    struct run run = {.options = options,
                      .checkpoint = text_format("%s/" CHECKPOINT_NAME, options->directory),
                      .last_step = options->last_step > 0 ? MIN(options->last_step, steps) : steps};
    output_t claim;

    simulation_open(&run.simulation, wavefield, options->variant);
    bool is_done = directory_claim(&claim, options) &&
                   (!options->restarts || checkpoint_read(&run.simulation, run.checkpoint)) &&
                   run_from_here(&run);
    output_discard(&claim);
    simulation_close(&run.simulation);
    free(run.checkpoint);
    return is_done;
}
