/* The time, for deadlines. */

#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include <time.h>

/* In seconds from an arbitrary start. */
static inline double accel_now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double) time.tv_sec + 1e-9 * (double) time.tv_nsec;
}

#endif
