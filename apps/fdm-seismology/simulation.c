#include "simulation.h"

#include <sys/param.h>

DEVICE_EMBED_SOURCE(fdm_points);

enum {
    MOST_BATCH_STEPS = 64,
    MOST_BATCH_SAMPLES = 1 << 18
};

/* A host that shares its cores with the device would otherwise see the exchange end too late. */
static void exchange_and_wait(struct simulation *simulation, enum update update)
{
    simulation->variant->exchange(&simulation->halo, simulation->exchange, update);
    queue_finish(simulation->queue);
}

static void run_update(struct simulation *simulation, enum update update)
{
    const struct variant *variant = simulation->variant;
    if (simulation->exchange && variant->overlap) {
        variant->overlap(&simulation->halo, simulation->exchange, update);
    } else {
        if (simulation->exchange)
            exchange_and_wait(simulation, update);
        wavefield_update(simulation->wavefield, update,
                         simulation->wavefield->decomposition->block);
    }
    queue_mark(simulation->queue, phase_of(update));
}

/* What an update writes is exchanged as the next one begins, so ghost cells need not be saved. */
static void run_steps(struct simulation *simulation, int steps)
{
    for (int step = 0; step < steps; step++) {
        run_update(simulation, UPDATE_STRESS);
        sources_inject(&simulation->sources, step);
        queue_mark(simulation->queue, PHASE_POINTS);

        run_update(simulation, UPDATE_VELOCITY);
        receivers_record(&simulation->receivers, step);
        queue_mark(simulation->queue, PHASE_POINTS);
    }
    queue_finish(simulation->queue);
}

void simulation_open(struct simulation *simulation, struct wavefield *wavefield,
                     const struct variant *variant)
{
    const struct model *model = wavefield->model;
    *simulation = (struct simulation){
        .model = model,
        .wavefield = wavefield,
        .queue = wavefield->queue,
        .variant = variant,
        .halo = halo_of(wavefield),
        .point_kernels = device_program_load(wavefield->queue->device, &fdm_points_source),
        .batch_steps = MIN(MOST_BATCH_STEPS, MOST_BATCH_SAMPLES / (AXES * model->receiver_count)),
    };
    sources_open(&simulation->sources, wavefield, simulation->point_kernels,
                 simulation->batch_steps);
    receivers_open(&simulation->receivers, wavefield, simulation->point_kernels,
                   simulation->batch_steps);
    if (simulation->halo.face_count > 0)
        simulation->exchange = variant->open(&simulation->halo);

    /* A step at rest changes nothing, and lets the driver compile and MPI connect and map. */
    run_steps(simulation, 1);
}

void simulation_close(struct simulation *simulation)
{
    if (simulation->exchange)
        simulation->variant->close(simulation->exchange);
    receivers_close(&simulation->receivers);
    sources_close(&simulation->sources);
    device_program_free(simulation->point_kernels);
}

bool simulation_advance(struct simulation *simulation, int steps)
{
    sources_prepare(&simulation->sources, simulation->step, steps);
    queue_charge(simulation->queue, PHASE_POINTS);
    run_steps(simulation, steps);

    bool is_finite = receivers_collect(&simulation->receivers, simulation->step, steps);
    queue_charge(simulation->queue, PHASE_POINTS);
    simulation->step += steps;
    return is_finite;
}

void simulation_share_velocities(struct simulation *simulation)
{
    if (simulation->exchange)
        exchange_and_wait(simulation, UPDATE_STRESS);
}
