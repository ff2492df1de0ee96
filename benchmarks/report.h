/* The table on stdout: lines that start with '#', then one row for each size or layout. */
#ifndef BENCHMARKS_REPORT_H
#define BENCHMARKS_REPORT_H

#include "counts.h"
#include "options.h"

/* The results follow the order of options->modes. With options->counts there are no figures. */
struct row {
    int size;
    const struct layout *layout; /* or NULL */
    double figures[MODE_COUNT];
    double counts[MODE_COUNT][COUNT_KINDS];
};

/* Collective: it names the devices of both ranks. */
void report_header(const struct benchmark *benchmark, const struct options *options,
                   const device_t *device, int rank);

void report_row(const struct options *options, const struct row *row, bool valid);

/* In place of the rows of a layout that a mode has no datatype for. */
void report_impossible(layout_kind_t layout, channel_mode_t mode);

#endif
