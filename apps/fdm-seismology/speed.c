#include "speed.h"

#include "absorber.h"
#include "arguments.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    VELOCITIES = AXES,
    STRESSES = FIELDS - VELOCITIES,
    COPY_ROW = 4096,
    MOST_COPY_ROWS = 1 << 16,
    COPY_TRIALS = 6
};

/* In seconds. */
static const double short_trial = 1e-3;
static const double long_trial = 0.1;

/*
 * Each update reads the other's fields, and reads and writes its own and its memory in the
 * absorbing layers. The medium is a few numbers for each plane.
 */
static double compulsory_bytes(const struct grid *grid)
{
    double floats = (STRESSES + 2.0 * VELOCITIES + VELOCITIES + 2.0 * STRESSES) *
                    (double) box_cells(grid->cells);
    for (int side = 0; side < SIDES; side++)
        floats += 2.0 * MEMORY_VARIABLES * (double) box_cells(absorber_cells(grid, side));
    return sizeof(float) * (floats + (double) SURFACE * grid->cells.size[Z]);
}

/* The driver copies if there is no kernel. */
static void copy_once(const struct wavefield *wavefield, device_kernel_t *kernel, uint32_t rows)
{
    const uint32_t length = COPY_ROW;
    const int size[AXES] = {COPY_ROW, rows, 1};
    size_t bytes = (size_t) rows * COPY_ROW * sizeof(float);
    if (kernel)
        queue_launch_rows(wavefield->queue, kernel, size,
                          ARGUMENTS(device_buffer_argument(wavefield->fields), DEVICE_VALUE(length),
                                    DEVICE_VALUE(rows)));
    else
        device_copy_async(wavefield->fields, bytes, wavefield->fields, 0, bytes,
                          wavefield->queue->stream);
}

/* Bytes read and written in a second, at best. All ranks copy at once: they may share a device. */
static double copy_rate(const struct wavefield *wavefield, device_kernel_t *kernel)
{
    uint32_t rows = MIN(FIELDS * wavefield->layout.field_stride / 2 / COPY_ROW, MOST_COPY_ROWS);
    double bytes = 2.0 * rows * COPY_ROW * sizeof(float);
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    /* The first trial has the driver compile. Short ones would measure its latency. */
    double best = 0;
    for (int trial = 0, copies = 1; trial < COPY_TRIALS; trial++) {
        double start = MPI_Wtime();
        for (int i = 0; i < copies; i++)
            copy_once(wavefield, kernel, rows);
        device_stream_wait(wavefield->queue->stream);
        double seconds = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

        best = fmax(best, copies * bytes / seconds);
        if (trial > 0 && seconds > long_trial)
            break;
        copies *= seconds < short_trial ? 2 : 1;
    }
    return best;
}

/* Which way is fastest depends on the device and the size. A CPU's driver may use only one core. */
static double best_copy_rate(const struct wavefield *wavefield)
{
    static const char *const names[] = {"fdm_copy", "fdm_copy_past_cache"};
    double best = copy_rate(wavefield, NULL);
    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        device_kernel_t *kernel = device_kernel_create(wavefield->program, names[i]);
        best = fmax(best, copy_rate(wavefield, kernel));
        device_kernel_destroy(kernel);
    }
    return best;
}

void speed_print(struct wavefield *wavefield, int steps)
{
    const struct grid *grid = &wavefield->model->grid;
    double seconds = 0;
    for (int phase = 0; phase < PHASES; phase++)
        seconds += phase == PHASE_OUTPUT ? 0 : wavefield->queue->timers.seconds[phase];
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);

    double cells = (double) box_cells(grid->cells);
    double speed = cells * steps / seconds;
    double traffic = compulsory_bytes(grid) / cells;
    double rate = best_copy_rate(wavefield);
    if (!speaks_for_all())
        return;

    bool is_modelled = device_class(wavefield->queue->device) == DEVICE_CLASS_DOUBLE;
    printf("Speed: %.4g million cell updates a second, %.3f of the bound%s\n", speed / 1e6,
           speed * traffic / rate, is_modelled ? " (modelled)" : "");
    printf("Bound: %.4g million, from copies at %.4g GB/s and %.1f bytes for each update\n",
           rate / traffic / 1e6, rate / 1e9, traffic);
}
