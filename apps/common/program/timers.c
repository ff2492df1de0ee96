#include "timers.h"

#include "arguments.h"
#include "fatal.h"

#include <stdio.h>

enum {
    PROGRESS_PARTS = 10,
    PROGRESS_SECONDS = 10
};

void timers_init(timers_t *timers, const char *const *names, int count)
{
    if (count > TIMERS_MAX_PHASES)
        fatal("cannot time %d phases", count);
    *timers = (timers_t){.names = names, .count = count, .current = TIMERS_NO_PHASE};
}

int timers_enter(timers_t *timers, int phase)
{
    int earlier = timers->current;
    double now = MPI_Wtime();
    if (earlier != TIMERS_NO_PHASE)
        timers->seconds[earlier] += now - timers->since;
    timers->current = phase;
    timers->since = now;
    return earlier;
}

void timers_print(const timers_t *timers)
{
    const int total = timers->count;
    double own[TIMERS_MAX_PHASES + 1] = {0};
    double sum[TIMERS_MAX_PHASES + 1] = {0};
    double most[TIMERS_MAX_PHASES + 1] = {0};
    int ranks = 0;

    for (int phase = 0; phase < total; phase++) {
        own[phase] = timers->seconds[phase];
        own[total] += own[phase];
    }
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Reduce(own, sum, total + 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(own, most, total + 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (!speaks_for_all())
        return;

    printf("%-28s %10s %10s %6s\n", "Phase", "mean s", "most s", "share");
    for (int phase = 0; phase <= total; phase++) {
        printf("%-28s %10.4f %10.4f %5.1f%%\n", phase < total ? timers->names[phase] : "total",
               sum[phase] / ranks, most[phase], sum[total] > 0 ? 100 * sum[phase] / sum[total] : 0);
    }
}

bool progress_is_due(long done, long total, double *last_said)
{
    bool ends_part = done * PROGRESS_PARTS / total != (done - 1) * PROGRESS_PARTS / total;
    double now = MPI_Wtime();
    if (!speaks_for_all() || !(ends_part || now - *last_said >= PROGRESS_SECONDS))
        return false;
    *last_said = now;
    return true;
}
