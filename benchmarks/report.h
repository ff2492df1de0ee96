/* The table on stdout: lines that start with '#', then one row for each size. */
#ifndef BENCHMARKS_REPORT_H
#define BENCHMARKS_REPORT_H

#include "options.h"

/* Collective: it names the devices of both ranks. */
void report_header(const struct benchmark *benchmark, const struct options *options,
                   const device_t *device, int rank);

/* `figures` follows the order of options->modes. */
void report_row(const struct options *options, int size, const double *figures, bool valid);

#endif
