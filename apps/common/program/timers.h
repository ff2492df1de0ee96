/* Where a run's time goes. At any moment the clock runs for one phase, or for none. */
#ifndef APPS_PROGRAM_TIMERS_H
#define APPS_PROGRAM_TIMERS_H

#include <stdbool.h>

enum {
    TIMERS_MAX_PHASES = 16,
    TIMERS_NO_PHASE = -1
};

typedef struct {
    const char *const *names;
    int count;
    int current;
    double since;
    double seconds[TIMERS_MAX_PHASES];
} timers_t;

void timers_init(timers_t *timers, const char *const *names, int count);

/* Returns the phase that ran until now, for a caller that wants to go back to it. */
int timers_enter(timers_t *timers, int phase);

/* Collective. Rank 0 prints each phase's mean and most over the ranks, and their total. */
void timers_print(const timers_t *timers);

/*
 * Whether rank 0 should print a line of progress now that `done` of `total` steps are over: at
 * each tenth of the run, and after ten seconds of silence. `last_said` starts as MPI_Wtime().
 */
bool progress_is_due(long done, long total, double *last_said);

#endif
