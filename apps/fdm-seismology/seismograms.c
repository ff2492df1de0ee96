#include "seismograms.h"

#include "fatal.h"
#include "output.h"
#include "plot.h"
#include "sac.h"
#include "text.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_PLOTTED_RECEIVERS = 12,
    MOST_PLOTTED_SPANS = 1500
};

static const struct component components[AXES] = {{"N", 0, 90}, {"E", 90, 90}, {"Z", 0, 0}};
static const char *const directions[AXES] = {"north", "east", "up"};
static const char *const units[QUANTITIES] = {"m/s", "m"};

/* Turns down into up, and integrates by the trapezoid rule if displacement is wanted. */
static void convert(const struct model *model, const float *samples, int count, int channel,
                    float *values)
{
    size_t channels = AXES * model->receiver_count;
    double displacement = 0;
    double previous = 0;

    for (int i = 0; i < count; i++) {
        double sample = samples[i * channels + channel];
        double velocity = channel % AXES == Z ? 0 - sample : sample;
        displacement += (previous + velocity) / 2 * model->step;
        previous = velocity;
        values[i] = (float) (model->quantity == QUANTITY_VELOCITY ? velocity : displacement);
    }
}

static bool write_sac(const struct model *model, const struct trace *trace, const char *directory)
{
    output_t output;
    char *name = text_format("%s.%s.sac", trace->receiver->name, trace->component->name);
    bool is_open = output_open(&output, directory, name);
    free(name);
    if (!is_open)
        return false;
    sac_write(output.file, model, trace);
    return output_commit(&output);
}

/* Nine digits give back a float's every bit. */
static bool write_csv(const struct model *model, const struct trace *traces, const char *directory)
{
    const struct trace *end = traces + AXES * model->receiver_count;
    output_t output;
    if (!output_open(&output, directory, SEISMOGRAMS_CSV))
        return false;

    fputs("time", output.file);
    for (const struct trace *trace = traces; trace < end; trace++)
        fprintf(output.file, ",%s.%s", trace->receiver->name, trace->component->name);
    for (int i = 0; i < traces->count; i++) {
        fprintf(output.file, "\n%.12g", i * model->step);
        for (const struct trace *trace = traces; trace < end; trace++)
            fprintf(output.file, ",%.9g", trace->values[i]);
    }
    fputc('\n', output.file);
    return output_commit(&output);
}

struct outline {
    double times[2 * MOST_PLOTTED_SPANS];
    double values[2 * MOST_PLOTTED_SPANS];
};

/* The lowest and the highest sample of each span of time, so that a long trace keeps its peaks. */
static plot_line_t outline_of(const struct trace *trace, double step, struct outline *outline)
{
    int span = howmany(trace->count, MOST_PLOTTED_SPANS);
    size_t count = 0;

    for (int first = 0; first < trace->count; first += span) {
        int lowest = first;
        int highest = first;
        for (int i = first; i < MIN(first + span, trace->count); i++) {
            lowest = trace->values[i] < trace->values[lowest] ? i : lowest;
            highest = trace->values[i] > trace->values[highest] ? i : highest;
        }
        const int ends[] = {MIN(lowest, highest), MAX(lowest, highest)};
        for (int end = lowest == highest; end < 2; end++, count++) {
            outline->times[count] = ends[end] * step;
            outline->values[count] = trace->values[ends[end]];
        }
    }
    return (plot_line_t){directions[trace->component - components], outline->times, outline->values,
                         count};
}

static bool write_plot(const struct model *model, const struct trace *traces, const char *directory)
{
    output_t output;
    if (!output_open(&output, directory, SEISMOGRAMS_PLOT))
        return false;

    int count = MIN(model->receiver_count, MOST_PLOTTED_RECEIVERS);
    struct outline *outlines = calloc_or_die(count * AXES, sizeof(*outlines));
    plot_line_t lines[MOST_PLOTTED_RECEIVERS][AXES];
    plot_panel_t panels[MOST_PLOTTED_RECEIVERS];
    char *titles[MOST_PLOTTED_RECEIVERS];
    for (int i = 0; i < count; i++) {
        int index = count > 1 ? i * (model->receiver_count - 1) / (count - 1) : 0;
        const struct receiver *receiver = &model->receivers[index];
        for (int axis = 0; axis < AXES; axis++)
            lines[i][axis] =
                outline_of(&traces[index * AXES + axis], model->step, &outlines[i * AXES + axis]);
        titles[i] = text_format("%s%s%s at (%g, %g, %g) m", model->title,
                                model->title[0] ? ": " : "", receiver->name, receiver->position[X],
                                receiver->position[Y], receiver->position[Z]);
        panels[i] = (plot_panel_t){titles[i], "time (s)", traces->unit, lines[i], AXES};
    }
    plot_write(output.file, panels, count);

    for (int i = 0; i < count; i++)
        free(titles[i]);
    free(outlines);
    return output_commit(&output);
}

bool seismograms_write(const struct model *model, const float *samples, int count,
                       const char *directory)
{
    int channels = AXES * model->receiver_count;
    float(*values)[count] = calloc_or_die(channels, sizeof(*values));
    struct trace *traces = calloc_or_die(channels, sizeof(*traces));
    for (int channel = 0; channel < channels; channel++) {
        convert(model, samples, count, channel, values[channel]);
        traces[channel] =
            (struct trace){&model->receivers[channel / AXES], &components[channel % AXES],
                           units[model->quantity], values[channel], count};
    }

    bool is_written = write_csv(model, traces, directory) && write_plot(model, traces, directory);
    for (int channel = 0; is_written && channel < channels; channel++)
        is_written = write_sac(model, &traces[channel], directory);
    free(traces);
    free(values);
    return is_written;
}
