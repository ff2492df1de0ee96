/* One load that tells whether this process can have device buffers at all.
 *
 * A CUDA pointer needs libcuda in the process, and the application may load that
 * at any time. Loading it ourselves would slow host programs down, and could pick
 * another driver than they would. So the gate reads the `next` pointer of the
 * last library that was loaded when MPI started: it is null until there is
 * another, with no help from us.
 */

#ifndef UTIL_ACCEL_GATE_H
#define UTIL_ACCEL_GATE_H

#include <stdbool.h>

/* Closed if *accel_gate is NULL, as it is at first. Otherwise it is ajar, which means
 * "ask accel_is_dormant", or open. */
extern void *const volatile *accel_gate;

/* From now on the gate comes ajar by itself when any library is loaded. */
void accel_gate_watch(void);
void accel_gate_set_ajar(void);
void accel_gate_open(void);
bool accel_gate_is_open(void);
void accel_gate_close(void);

/* Whether a library has been loaded since *seen, which starts at 0, was last updated. */
bool accel_libraries_changed(unsigned long long *seen);

#endif
