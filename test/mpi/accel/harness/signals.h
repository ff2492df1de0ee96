/* Wake-ups that pass outside MPI, for a rank that must not call it. All ranks share a machine. */
#ifndef TEST_SIGNALS_H
#define TEST_SIGNALS_H

/* Collective. */
void signals_start(void);

void signals_wake(int world_rank);
/* Consumes one wake-up, and fails if none comes. */
void signals_await(const char *what);

#endif
