#include "plot.h"

#include "output.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* In pixels, from a panel's top left corner. */
enum {
    WIDTH = 900,
    HEIGHT = 340,
    LEFT = 90,
    RIGHT = 720,
    TOP = 40,
    BOTTOM = 290,
    LEGEND_ROW = 17,
    WANTED_TICKS = 6
};

/* Okabe and Ito's, which the colour-blind can tell apart. */
static const char *const colours[] = {"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                      "#cc79a7", "#56b4e9", "#000000"};
static const int colour_count = sizeof(colours) / sizeof(*colours);

/* It runs over whole steps, from `first` to `last` of them. */
struct axis {
    double step;
    long first;
    long last;
};

static double round_step(double least)
{
    double power = pow(10, floor(log10(least)));
    double multiple = least / power;
    return power * (multiple <= 1 ? 1 : multiple <= 2 ? 2 : multiple <= 5 ? 5 : 10);
}

static struct axis fit_axis(const plot_panel_t *panel, bool is_vertical)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (const plot_line_t *line = panel->lines; line < panel->lines + panel->line_count; line++) {
        for (size_t i = 0; i < line->count; i++) {
            double value = is_vertical ? line->y[i] : line->x[i];
            if (isfinite(value)) {
                low = fmin(low, value);
                high = fmax(high, value);
            }
        }
    }
    if (low > high)
        low = high = 0;
    if (high - low <= fmax(fabs(low) * FLT_EPSILON, DBL_MIN))
        high = low + (low == 0 ? 1 : fabs(low));

    double step = round_step((high - low) / WANTED_TICKS);
    return (struct axis){step, lround(floor(low / step)), lround(ceil(high / step))};
}

static double place(struct axis axis, double value, int from, int to)
{
    return from + (to - from) * (value / axis.step - axis.first) / (axis.last - axis.first);
}

static void write_text(FILE *file, double x, double y, const char *attributes, const char *text)
{
    if (!text)
        return;
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    output_xml_text(file, text);
    fputs("</text>\n", file);
}

static void write_grid(FILE *file, struct axis x_axis, struct axis y_axis)
{
    char label[32];

    for (long tick = x_axis.first; tick <= x_axis.last; tick++) {
        double x = place(x_axis, tick * x_axis.step, LEFT, RIGHT);
        fprintf(file, "<path d=\"M%.1f %dV%d\" stroke=\"#ddd\"/>\n", x, TOP, BOTTOM);
        snprintf(label, sizeof(label), "%.8g", tick * x_axis.step);
        write_text(file, x, BOTTOM + 16, "text-anchor=\"middle\"", label);
    }
    for (long tick = y_axis.first; tick <= y_axis.last; tick++) {
        double y = place(y_axis, tick * y_axis.step, BOTTOM, TOP);
        fprintf(file, "<path d=\"M%d %.1fH%d\" stroke=\"#ddd\"/>\n", LEFT, y, RIGHT);
        snprintf(label, sizeof(label), "%.8g", tick * y_axis.step);
        write_text(file, LEFT - 6, y + 4, "text-anchor=\"end\"", label);
    }
}

/* Once the colours are used up, they come again with dashes. */
static void start_line(FILE *file, int index)
{
    fprintf(file,
            "<polyline fill=\"none\" stroke-width=\"1.5\" stroke=\"%s\" stroke-dasharray=\"%d\" "
            "points=\"",
            colours[index % colour_count], index / colour_count * 3);
}

static void write_lines(FILE *file, const plot_panel_t *panel, struct axis x_axis,
                        struct axis y_axis)
{
    int row = TOP;
    for (int index = 0; index < panel->line_count; index++) {
        const plot_line_t *line = &panel->lines[index];
        start_line(file, index);
        for (size_t i = 0; i < line->count; i++) {
            if (isfinite(line->x[i]) && isfinite(line->y[i]))
                fprintf(file, "%.1f,%.1f ", place(x_axis, line->x[i], LEFT, RIGHT),
                        place(y_axis, line->y[i], BOTTOM, TOP));
        }
        fputs("\"/>\n", file);

        if (line->name && row < HEIGHT) {
            start_line(file, index);
            fprintf(file, "%d,%d %d,%d\"/>\n", RIGHT + 14, row, RIGHT + 34, row);
            write_text(file, RIGHT + 40, row + 4, "", line->name);
            row += LEGEND_ROW;
        }
    }
}

static void write_panel(FILE *file, const plot_panel_t *panel)
{
    struct axis x_axis = fit_axis(panel, false);
    struct axis y_axis = fit_axis(panel, true);

    write_text(file, LEFT, TOP - 14, "font-size=\"15\"", panel->title);
    write_text(file, (LEFT + RIGHT) / 2.0, BOTTOM + 36, "text-anchor=\"middle\"", panel->x_label);
    write_text(file, -(TOP + BOTTOM) / 2.0, 18, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
               panel->y_label);
    write_grid(file, x_axis, y_axis);
    write_lines(file, panel, x_axis, y_axis);
}

void plot_write(FILE *file, const plot_panel_t *panels, int panel_count)
{
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "font-family=\"sans-serif\" font-size=\"12\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            WIDTH, HEIGHT * panel_count);
    for (int i = 0; i < panel_count; i++) {
        fprintf(file, "<g transform=\"translate(0 %d)\">\n", HEIGHT * i);
        write_panel(file, &panels[i]);
        fputs("</g>\n", file);
    }
    fputs("</svg>\n", file);
}
