/* How much host memory a run has page-locked. */
#ifndef APPS_PROGRAM_PINNED_H
#define APPS_PROGRAM_PINNED_H

/*
 * Collective. Rank 0 prints the most bytes that any rank has pinned: itself, through device.h, and
 * in the MPI library.
 */
void pinned_print(void);

#endif
