/* Line plots as SVG. */
#ifndef APPS_PROGRAM_PLOT_H
#define APPS_PROGRAM_PLOT_H

#include <stddef.h>
#include <stdio.h>

typedef struct {
    const char *name; /* for the legend; may be NULL */
    const double *x;
    const double *y;
    size_t count;
} plot_line_t;

typedef struct {
    const char *title;
    const char *x_label;
    const char *y_label;
    const plot_line_t *lines;
    int line_count;
} plot_panel_t;

/* Panels are stacked, each with its own axes. Text may be a user's, or NULL. */
void plot_write(FILE *file, const plot_panel_t *panels, int panel_count);

#endif
