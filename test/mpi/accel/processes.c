/* Forks, sessions and sudden ends. Each case has its own processes. */
#include "harness/drivers.h"
#include "harness/harness.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGE = 8 * MIB + 3
};

static size_t bytes_kept_from_children(void)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    size_t size = 0, total = 0;
    char line[512];

    while (fgets(line, sizeof(line), maps)) {
        if (strncmp(line, "Size:", strlen("Size:")) == 0)
            size = KIB * strtoul(line + strlen("Size:"), NULL, 10);
        if (strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0 && strstr(line, " dc"))
            total += size;
    }
    fclose(maps);
    return total;
}

static void run_children(void)
{
    int status;

    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
        test_ignore_all_leaks();
        exit(7);
    }
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
    /* NOLINTNEXTLINE(cert-env33-c): a shell is what programs start */
    CHECK_EQ(system("! ls -l /proc/self/fd/ | grep '/dev/shm/#'"), 0);
}

static void forks(void)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];

    test_init(MPI_THREAD_SINGLE);
    run_children();

    const size_t kept = bytes_kept_from_children();
    const int count = test_kinds(kinds);
    for (int i = 0; i < count; i++) {
        pending_t pending = message_post(message_new(kinds[i], kinds[i], LARGE));
        MPI_Barrier(MPI_COMM_WORLD);
        run_children();
        message_wait(&pending);
        message_transfer(message_new(kinds[i], kinds[i], 100));
        /* Or a write would give the parent a copy of the page, and leave the device the old one. */
        if (kinds[i] == DEVICE_CUDA)
            CHECK(bytes_kept_from_children() - kept >= tool_read("accel_pool_pinned_bytes"));
    }
    routes_check();
    test_finalize();
}

static MPI_Comm open_session(MPI_Session *session)
{
    MPI_Group group;
    MPI_Comm comm;

    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &world_rank);
    return comm;
}

static void close_session(MPI_Session *session, MPI_Comm comm)
{
    MPI_Comm_free(&comm);
    MPI_Session_finalize(session);
}

static void broadcast_every_kind(MPI_Comm comm)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    const int count = test_kinds(kinds);

    for (int i = 0; i < 2 * count; i++) {
        buffer_t *buffer = buffer_create(test_device(kinds[i / 2]), i % 2 ? LARGE : 100);
        if (world_rank == 0)
            buffer_fill(buffer, i, buffer->size);
        MPI_Bcast(BYTES_OF(buffer), 0, comm);
        buffer_check(buffer, i, buffer->size);
        buffer_free(buffer);
    }
}

static void sessions_overlap(void)
{
    MPI_Session first, second;
    MPI_Comm one = open_session(&first);

    broadcast_every_kind(one);

    MPI_Comm other = open_session(&second);
    close_session(&first, one);
    broadcast_every_kind(other);
    close_session(&second, other);
}

static void session_around_the_world(void)
{
    MPI_Session session;
    MPI_Comm comm = open_session(&session);

    MPI_Init(NULL, NULL);
    broadcast_every_kind(MPI_COMM_WORLD);
    MPI_Finalize();
    broadcast_every_kind(comm);
    close_session(&session, comm);
}

static void session_within_the_world(void)
{
    MPI_Session session;

    MPI_Init(NULL, NULL);
    for (int round = 0; round < 2; round++) {
        MPI_Comm comm = open_session(&session);
        broadcast_every_kind(comm);
        close_session(&session, comm);
    }
    broadcast_every_kind(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* For faults.sh. */
static void sessions_in_turn(void)
{
    MPI_Session session;

    for (int round = 0; round < 2; round++) {
        MPI_Comm comm = open_session(&session);
        broadcast_every_kind(comm);
        close_session(&session, comm);
    }
}

static void session_without_a_communicator(void)
{
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
}

static void kill_this_process_soon(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;

    printf("rank %d dies at %lld\n", world_rank, (long long) time(NULL));
    fflush(stdout);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC, &event, &timer), 0);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 20000000}, NULL), 0);
}

/* For faults.sh, which names the victim and the kind of memory. */
static void killed(void)
{
    const char *victim = getenv("TEST_VICTIM");
    device_kind_t kind;

    test_init(MPI_THREAD_SINGLE);
    CHECK(victim && device_kind_parse(getenv("TEST_KIND"), &kind));
    if (!test_needs(kind)) {
        test_finalize();
        return;
    }

    buffer_t *buffer = buffer_create(test_device(kind), LARGE);
    for (int round = 0;; round++) {
        if (round == 1 && world_rank == strtol(victim, NULL, 10))
            kill_this_process_soon();
        if (world_rank == SENDER)
            MPI_Send(BYTES_OF(buffer), RECEIVER, TAG, MPI_COMM_WORLD);
        else
            MPI_Recv(BYTES_OF(buffer), SENDER, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

/* For faults.sh. Every rank hears from every other, by an eager and by an offered message. */
static void print_pinned_bytes(void)
{
    test_init(MPI_THREAD_SINGLE);

    const struct cuda_double *control = test_needs(DEVICE_CUDA) ? test_needs_double() : NULL;
    struct cuda_double_stats stats;
    for (int i = 2; control && i < 2 * world_size; i++) {
        const size_t size = i % 2 ? message_eager_size(SENDER) + 1 : 100;
        const int to = (world_rank + i / 2) % world_size;
        const int from = (world_rank + world_size - i / 2) % world_size;
        buffer_t *source = buffer_create(test_device(DEVICE_CUDA), size);
        buffer_t *target = buffer_create(test_device(DEVICE_CUDA), size);

        buffer_fill(source, world_rank, size);
        MPI_Sendrecv(BYTES_OF(source), to, TAG, BYTES_OF(target), from, TAG, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        buffer_check(target, from, size);
        buffer_free(target);
        buffer_free(source);
    }
    if (control) {
        control->stats(CUDA_DOUBLE_ALL_DEVICES, &stats);
        printf("pinned at most %llu\n", (unsigned long long) stats.peak_pinned_bytes);
    }
    test_finalize();
}

static const test_case_t cases[] = {
    ONCE(forks),
    ONCE(sessions_overlap),
    ONCE(session_around_the_world),
    ONCE(session_within_the_world),
    ONCE(sessions_in_turn),
    ONCE(session_without_a_communicator),
    ONCE(killed),
    ONCE(print_pinned_bytes),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
