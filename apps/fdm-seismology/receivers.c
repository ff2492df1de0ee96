#include "receivers.h"

#include "arguments.h"
#include "fatal.h"
#include "medium.h"

#include <math.h>
#include <stdlib.h>

enum {
    SOURCE_WIDTHS = 10, /* after which every time function is over */
    LAST_PART = 10
};

_Static_assert(POINT_CELLS <= 256, "a digit of an exact sum could overflow");

static struct tap_table tabulate(const struct wavefield *wavefield, int channels)
{
    const struct model *model = wavefield->model;
    struct tap_list list = {0};

    for (int channel = 0; channel < channels; channel++) {
        struct weighted_cell cells[POINT_CELLS];
        int field = VX + channel % AXES;
        int count = point_cells(&model->grid, wavefield->decomposition->block, field,
                                model->receivers[channel / AXES].position, cells);
        for (int i = 0; i < count; i++)
            tap_list_add(&list, wavefield, field, cells[i].cell, cells[i].weight, channel);
    }
    return tap_table_by_owner(&list, wavefield->queue->device, channels);
}

void receivers_open(struct receivers *receivers, const struct wavefield *wavefield,
                    device_program_t *program, int batch_steps)
{
    int channels = AXES * wavefield->model->receiver_count;
    size_t size = (size_t) batch_steps * channels * SUM_DIGITS * sizeof(int64_t);
    *receivers = (struct receivers){.wavefield = wavefield,
                                    .channels = channels,
                                    .record = device_kernel_create(program, "fdm_record"),
                                    .table = tabulate(wavefield, channels),
                                    .sums = device_alloc(wavefield->queue->device, size)};
    if (speaks_for_all())
        receivers->samples = calloc_or_die(wavefield->model->steps + 1, channels * sizeof(float));
}

void receivers_close(struct receivers *receivers)
{
    free(receivers->samples);
    device_free(receivers->sums);
    tap_table_free(&receivers->table);
    device_kernel_destroy(receivers->record);
}

void receivers_record(const struct receivers *receivers, int step_in_batch)
{
    tap_table_launch(&receivers->table, receivers->record, receivers->wavefield, receivers->sums,
                     step_in_batch * receivers->channels);
}

/* Only what has blown up reaches the last digit, where infinities and NaNs also go. */
static float round_sum(const int64_t *digits)
{
    double sum = 0;
    for (int digit = 0; digit < SUM_DIGITS; digit++)
        sum += ldexp((double) digits[digit], digit * SUM_DIGIT_BITS + SUM_LEAST_EXPONENT);
    return digits[SUM_DIGITS - 1] == 0 ? (float) sum : INFINITY;
}

bool receivers_collect(struct receivers *receivers, int first, int count)
{
    int total = count * receivers->channels;
    int64_t(*sums)[SUM_DIGITS] = calloc_or_die(total, sizeof(*sums));
    device_read(receivers->sums, 0, sums, total * sizeof(*sums));
    MPI_Reduce(receivers->samples ? MPI_IN_PLACE : sums, sums, total * SUM_DIGITS, MPI_INT64_T,
               MPI_SUM, 0, MPI_COMM_WORLD);

    bool is_finite = true;
    for (int i = 0; receivers->samples && i < total; i++) {
        float sample = round_sum(sums[i]);
        receivers->samples[(size_t) (first + 1) * receivers->channels + i] = sample;
        is_finite = is_finite && isfinite(sample);
    }
    free(sums);
    return as_on_rank_0(is_finite);
}

/* When a wave of half the slowest speed has crossed the region from the last source. */
static double time_of_calm(const struct model *model)
{
    const int *size = model->grid.region.size;
    double last_end = 0;
    for (int i = 0; i < model->source_count; i++)
        last_end =
            fmax(last_end, model->sources[i].start + SOURCE_WIDTHS * model->sources[i].width);
    double diagonal = model->grid.spacing * hypot(hypot(size[X], size[Y]), size[Z]);
    return last_end + 2 * diagonal / medium_slowest(model)->vs;
}

bool receivers_see_growth(const struct receivers *receivers, int steps)
{
    const struct model *model = receivers->wavefield->model;
    size_t strongest = 0;
    for (size_t i = 0; i < (size_t) (steps + 1) * receivers->channels; i++) {
        if (fabsf(receivers->samples[i]) > fabsf(receivers->samples[strongest]))
            strongest = i;
    }
    int step = (int) (strongest / receivers->channels);
    return step > steps - steps / LAST_PART && step * model->step > time_of_calm(model);
}
