/* One load that tells whether this process can have device buffers at all.
 *
 * A CUDA pointer needs libcuda in the process, and the application may load that
 * at any time. Loading it ourselves would slow host programs down, and could pick
 * another driver than they would. So we keep a sentinel library at the end of the
 * loader's list, and the gate reads its `next` pointer: that is null until another
 * library has been loaded, with no help from us.
 */

#ifndef UTIL_ACCEL_GATE_H
#define UTIL_ACCEL_GATE_H

#include <stdbool.h>

/* Closed if *accel_gate is NULL, as it is at first. Otherwise it is ajar, which means
 * "ask accel_is_dormant", or open. */
extern void *const volatile *accel_gate;

/* Calls `find` if libraries have been loaded since the last time. Unless the gate is open, it
 * is left ajar if that succeeds, and else closed until the next library comes. Thread safe. */
void accel_gate_search(bool (*find)(void));

void accel_gate_open(void);

extern void *const accel_gate_when_open;

static inline bool accel_gate_is_open(void)
{
    return __atomic_load_n(&accel_gate, __ATOMIC_RELAXED) == &accel_gate_when_open;
}

/* Back to how it was at first. */
void accel_gate_close(void);

#endif
