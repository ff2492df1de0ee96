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
    COPY_TRIALS = 4,
    MOST_COPIES_IN_TRIAL = 8,
    WANTED_TRIAL_BYTES = 1 << 26
};

/* Which is fastest depends on the device and the size. A CPU's driver may use only one core. */
enum copier {
    BY_KERNEL,
    BY_KERNEL_PAST_CACHE,
    BY_DRIVER,
    COPIERS
};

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

static void copy_once(const struct wavefield *wavefield, device_kernel_t *kernel,
                      enum copier copier, uint32_t rows)
{
    const uint32_t length = COPY_ROW;
    const uint32_t past_cache = copier == BY_KERNEL_PAST_CACHE;
    const int size[AXES] = {COPY_ROW, rows, 1};
    size_t bytes = (size_t) rows * COPY_ROW * sizeof(float);
    if (copier == BY_DRIVER)
        device_copy_async(wavefield->fields, bytes, wavefield->fields, 0, bytes,
                          wavefield->queue->stream);
    else
        queue_launch_rows(wavefield->queue, kernel, size,
                          ARGUMENTS(device_buffer_argument(wavefield->fields), DEVICE_VALUE(length),
                                    DEVICE_VALUE(rows), DEVICE_VALUE(past_cache)));
}

/* The most bytes read and written in a second. All ranks copy at once, as they may share a device.
 */
static double copy_rate(const struct wavefield *wavefield)
{
    uint32_t rows = MIN(FIELDS * wavefield->layout.field_stride / 2 / COPY_ROW, MOST_COPY_ROWS);
    double bytes = 2.0 * rows * COPY_ROW * sizeof(float);
    int copies = (int) fmin(ceil(WANTED_TRIAL_BYTES / bytes), MOST_COPIES_IN_TRIAL);
    double total = copies * bytes;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    device_kernel_t *kernel = device_kernel_create(wavefield->program, "fdm_copy");
    double shortest = INFINITY;
    for (int trial = 0; trial < COPY_TRIALS * COPIERS; trial++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (int i = 0; i < copies; i++)
            copy_once(wavefield, kernel, trial / COPY_TRIALS, rows);
        device_stream_wait(wavefield->queue->stream);
        double seconds = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        shortest = fmin(shortest, seconds);
    }
    device_kernel_destroy(kernel);
    return total / shortest;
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
    double rate = copy_rate(wavefield);
    if (!speaks_for_all())
        return;

    bool is_modelled = device_class(wavefield->queue->device) == DEVICE_CLASS_DOUBLE;
    printf("Speed: %.4g million cell updates a second, %.3f of the bound%s\n", speed / 1e6,
           speed * traffic / rate, is_modelled ? " (modelled)" : "");
    printf("Bound: %.4g million, from copies at %.4g GB/s and %.1f bytes for each update\n",
           rate / traffic / 1e6, rate / 1e9, traffic);
}
