/*
 * The problem, and its plain serial solution. In each step a cell of the grid becomes a sixth of
 * the sum of its six neighbours and a source. The layer around the grid keeps its first values.
 */
#ifndef BENCHMARKS_JACOBI_PROBLEM_H
#define BENCHMARKS_JACOBI_PROBLEM_H

#include "array.h"

/* It varies, so that the field never settles and a stale halo always shows. */
float problem_source(long step);

/* Each returns an array for the caller to free. */
float *problem_first_values(struct box array);
float *problem_solve(struct box grid, long steps); /* it holds box_padded(grid) */

#endif
