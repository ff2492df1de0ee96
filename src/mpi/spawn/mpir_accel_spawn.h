/* What MPICH's code for dynamic processes calls, in place of what its UCX netmod lacks.
 *
 * Its "upid" is our card (mpid/ch4/accel/jobs/card.h). That is too long for the name of a port,
 * which holds a ticket to a rendezvous instead.
 */

#ifndef MPIR_ACCEL_SPAWN_H_INCLUDED
#define MPIR_ACCEL_SPAWN_H_INCLUDED

#include <stdbool.h>
#include <stdint.h>

struct MPIR_Comm;

/* Both results are for MPL_free. */
int MPIR_Accel_open_port(int tag, int **ticket_size, char **ticket);
void MPIR_Accel_close_port(int tag);

/* Connects, or accepts if there is no ticket. A `timeout` of 0 is none. */
int MPIR_Accel_meet(const char *ticket, int ticket_size, int tag, int timeout, uint16_t own_context,
                    uint16_t *other_context, uint64_t *other_gpid);

/* Then its processes disagree about their nodes' numbers. */
bool MPIR_Accel_spans_jobs(struct MPIR_Comm *comm);
/* For splitting by node: never puts processes of different jobs together. */
int MPIDI_ACCEL_node_color(struct MPIR_Comm *comm, int *color);

int MPIDI_ACCEL_get_upids(struct MPIR_Comm *comm, int **sizes, char **upids);
int MPIDI_ACCEL_upids_to_gpids(int count, const int sizes[], const char *upids, uint64_t gpids[]);

/* An intercommunicator is about to be committed with those. */
void MPIDI_ACCEL_gpids_used(int count, const uint64_t gpids[]);
/* A reference to this table of addresses has gone, and was not the last. */
void MPIDI_ACCEL_table_released(int table);

/* When this process's receives are over. Returns when those of the others are too. */
int MPIDI_ACCEL_disconnect(struct MPIR_Comm *comm);

#endif
