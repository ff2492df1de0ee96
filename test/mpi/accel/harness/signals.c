#include "signals.h"

#include "check.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_RANKS = 64,
    PATIENCE_SECONDS = 30
};

static int pids[MAX_RANKS];
static sem_t wake_ups;

static void note_wake_up(int signal)
{
    (void) signal;
    sem_post(&wake_ups);
}

void signals_start(void)
{
    CHECK_EQ(sem_init(&wake_ups, 0, 0), 0);
    struct sigaction action = {.sa_handler = note_wake_up, .sa_flags = SA_RESTART};
    CHECK_EQ(sigaction(SIGRTMAX, &action, NULL), 0);

    int size;
    int pid = getpid();
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(size <= MAX_RANKS);
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, MPI_COMM_WORLD);
}

void signals_wake(int world_rank)
{
    CHECK_EQ(kill(pids[world_rank], SIGRTMAX), 0);
}

void signals_await(const char *what)
{
    struct timespec deadline = {.tv_sec = time(NULL) + PATIENCE_SECONDS};
    while (sem_timedwait(&wake_ups, &deadline) != 0)
        if (errno != EINTR)
            FAIL("waited in vain for %s", what);
}
