/* Spawned and connected jobs. A spawned process runs the same case as its parents. */
#include "harness/harness.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LARGE = 3 * MIB + 5,
    INTS = MIB,
    PATIENCE_SECONDS = 30,
};

static char **arguments;
static bool is_child;

static MPI_Comm spawn(int count, MPI_Comm parents)
{
    MPI_Comm comm;
    MPI_Comm_spawn(arguments[0], arguments + 1, count, MPI_INFO_NULL, 0, parents, &comm,
                   MPI_ERRCODES_IGNORE);
    return comm;
}

/* Returns MPI_COMM_NULL in a parent. */
static MPI_Comm start(void)
{
    MPI_Comm parents;
    test_init(MPI_THREAD_SINGLE);
    MPI_Comm_get_parent(&parents);
    is_child = parents != MPI_COMM_NULL;
    if (is_child)
        check_errors_of_comm(parents);
    return parents;
}

static MPI_Comm start_family(void)
{
    MPI_Comm comm = start();
    return is_child ? comm : spawn(world_size, MPI_COMM_WORLD);
}

/* Each process has a twin of the same rank in the other job. */
static void swap_with_twin(MPI_Comm comm, bool is_second, device_kind_t from, device_kind_t to,
                           size_t size)
{
    buffer_t *source = buffer_create(test_device(from), size);
    buffer_t *target = buffer_create(test_device(to), size);
    int twin;
    MPI_Comm_rank(comm, &twin);
    check_set_step("%zu bytes from %s to %s", size, device_kind_name(from), device_kind_name(to));
    buffer_fill(source, 2 * twin + is_second, size);
    MPI_Sendrecv(BYTES_OF(source), twin, TAG, BYTES_OF(target), twin, TAG, comm, MPI_STATUS_IGNORE);
    buffer_check(target, 2 * twin + !is_second, size);
    buffer_free(target);
    buffer_free(source);
}

static void swap_every_kind(MPI_Comm comm, bool is_second)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    const int count = test_kinds(kinds);
    for (int i = 0; i < count * count; i++) {
        swap_with_twin(comm, is_second, kinds[i / count], kinds[i % count], 100);
        swap_with_twin(comm, is_second, kinds[i / count], kinds[i % count], LARGE);
    }
}

static device_kind_t best_kind(void)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    return kinds[test_kinds(kinds) > 1];
}

static void messages(void)
{
    MPI_Comm comm = start_family();
    const bool is_one_node = !getenv("MPIR_CVAR_NOLOCAL");

    swap_every_kind(comm, is_child);
    if (best_kind() == DEVICE_CUDA) {
        CHECK_EQ(tool_read("accel_ipc_recv_messages") > 0, is_one_node);
        CHECK_EQ(tool_read("accel_ring_recv_messages") > 0, is_one_node);
    }
    MPI_Comm_disconnect(&comm);
    test_await_value("accel_ipc_mappings", 0);
    test_await_empty_pool();
    test_finalize();
}

static device_buffer_t *ints_of(int value)
{
    static int ints[INTS];
    device_buffer_t *buffer = device_alloc(test_device(best_kind()), sizeof(ints));
    for (int i = 0; i < INTS; i++)
        ints[i] = value * (i % 1000);
    device_write(buffer, 0, ints, sizeof(ints));
    return buffer;
}

static void check_ints(device_buffer_t *buffer, int value)
{
    static int ints[INTS];
    device_read(buffer, 0, ints, sizeof(ints));
    for (int i = 0; i < INTS; i++)
        CHECK_EQ(ints[i], value * (i % 1000));
}

/* Twins have the same world rank, and here have made as many accesses. */
static void accumulate_at_one_rank(MPI_Comm all, int rank, int size)
{
    device_buffer_t *given = ints_of(rank + 1), *exposed = ints_of(0), *fetched = ints_of(0);
    MPI_Win win;

    MPI_Win_create(device_mpi_address(exposed), INTS * sizeof(int), 1, MPI_INFO_NULL, all, &win);
    MPI_Win_fence(0, win);
    MPI_Accumulate(device_mpi_address(given), INTS, MPI_INT, 0, 0, INTS, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(0, win);
    MPI_Get(device_mpi_address(fetched), INTS, MPI_INT, 0, 0, INTS, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    check_ints(fetched, size * (size + 1) / 2);
    device_free(fetched);
    device_free(exposed);
    device_free(given);
}

static void check_topologies(MPI_Comm all, int size)
{
    MPI_Comm part;
    MPIX_Accel_device device;
    int rank, sum;

    MPI_Cart_create(all, 2, (int[]){2, size / 2}, (int[]){0, 0}, true, &part);
    MPI_Comm_rank(part, &rank);
    MPI_Allreduce(&(int){1 << rank}, &sum, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQ(sum, (1 << size) - 1);
    MPI_Comm_free(&part);

    MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part);
    MPI_Allreduce(&(int){1 << is_child}, &sum, 1, MPI_INT, MPI_BOR, part);
    CHECK_EQ(sum, 1 << is_child);
    MPI_Comm_free(&part);
    CHECK_ERROR(MPIX_Accel_get_device(all, NULL, &device), MPI_ERR_ARG, "one job");
    CHECK_ERROR(MPI_Win_allocate_shared(8, 1, MPI_INFO_NULL, all, &(void *){NULL}, &(MPI_Win){0}),
                MPI_ERR_RMA_SHARED, "one job");
}

static int size_of(MPI_Group *group)
{
    int size;
    MPI_Group_size(*group, &size);
    MPI_Group_free(group);
    return size;
}

/* In `joined` the parents come first. */
static void check_groups(MPI_Comm comm, MPI_Comm joined)
{
    MPI_Group own, remote, all, made;
    MPI_Comm again;
    int ranks[2];

    MPI_Comm_group(MPI_COMM_WORLD, &own);
    MPI_Comm_remote_group(comm, &remote);
    MPI_Comm_group(joined, &all);
    MPI_Group_translate_ranks(remote, 2, (int[]){0, 1}, own, ranks);
    CHECK(ranks[0] == MPI_UNDEFINED && ranks[1] == MPI_UNDEFINED);
    MPI_Group_translate_ranks(remote, 2, (int[]){0, 1}, all, ranks);
    CHECK(ranks[0] == (is_child ? 0 : 2) && ranks[1] == ranks[0] + 1);
    MPI_Group_union(own, remote, &made);
    CHECK_EQ(size_of(&made), 4);
    MPI_Group_intersection(all, remote, &made);
    CHECK_EQ(size_of(&made), 2);
    MPI_Group_difference(own, remote, &made);
    CHECK_EQ(size_of(&made), 2);
    MPI_Comm_create_group(joined, all, TAG, &again);
    MPI_Comm_free(&again);
    MPI_Group_free(&all);
    MPI_Group_free(&remote);
    MPI_Group_free(&own);
}

static void merged(void)
{
    MPI_Comm comm = start_family(), joined, all;
    int rank, size;

    MPI_Intercomm_merge(comm, is_child, &joined);
    MPI_Comm_split(joined, 0, world_rank, &all);
    MPI_Comm_rank(all, &rank);
    MPI_Comm_size(all, &size);

    device_buffer_t *sums = ints_of(rank + 1);
    MPI_Allreduce(MPI_IN_PLACE, device_mpi_address(sums), INTS, MPI_INT, MPI_SUM, all);
    check_ints(sums, size * (size + 1) / 2);
    device_free(sums);
    accumulate_at_one_rank(all, rank, size);
    check_topologies(all, size);
    check_groups(comm, joined);

    /* Two groups, each with processes of both jobs, meet again. */
    MPI_Comm half, halves;
    MPI_Comm_split(all, world_rank, 0, &half);
    MPI_Intercomm_create(half, 0, joined, 1 - world_rank, TAG, &halves);
    MPI_Comm_disconnect(&comm);
    MPI_Comm_free(&joined);
    MPI_Comm_free(&all);
    swap_with_twin(halves, world_rank, best_kind(), best_kind(), LARGE);
    /* These two are left to MPI_Finalize. */
    test_finalize();
}

static void await_end_outside_mpi(int process)
{
    for (int naps = 0; kill(process, 0) == 0; naps++) {
        CHECK(naps < PATIENCE_SECONDS * 1000);
        usleep(1000);
    }
}

static int count_lines_with(const char *path, const char *text)
{
    FILE *file = fopen(path, "r");
    char line[512];
    int count = 0;
    while (fgets(line, sizeof(line), file))
        count += strstr(line, text) != NULL;
    fclose(file);
    return count;
}

static int count_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* A ring is a file without a name. */
static int count_resources(void)
{
    return count_descriptors() + count_lines_with("/proc/self/maps", "/dev/shm/#");
}

static void children_come_and_go(void)
{
    enum {
        WARM = 1,
        ROUNDS = 9
    };
    MPI_Comm comm = start();
    int resources = 0;

    for (int round = 0; round < (is_child ? 1 : ROUNDS); round++) {
        int child = getpid();

        if (!is_child)
            comm = spawn(1, MPI_COMM_SELF);
        MPI_Bcast(&child, 1, MPI_INT, is_child ? MPI_ROOT : 0, comm);
        swap_with_twin(comm, is_child, best_kind(), best_kind(), LARGE);
        /* The second of these is invited, and takes the ring. */
        swap_with_twin(comm, is_child, DEVICE_HOST, best_kind(), LARGE);
        swap_with_twin(comm, is_child, DEVICE_HOST, best_kind(), LARGE);
        MPI_Comm_disconnect(&comm);
        if (!is_child)
            await_end_outside_mpi(child);
        test_poll();
        if (round == WARM)
            resources = count_resources();
    }
    if (!is_child)
        CHECK(count_resources() < resources + (ROUNDS - WARM) / 2);
    test_finalize();
}

/* Nothing has made UCX set the endpoints up. The first child's group outlives it. */
static void silent_children(void)
{
    MPI_Comm comm = start();
    MPI_Group groups[2];
    int likeness;

    for (int round = 0; round < (is_child ? 1 : 2); round++) {
        int child = getpid();

        if (!is_child)
            comm = spawn(1, MPI_COMM_SELF);
        MPI_Bcast(&child, 1, MPI_INT, is_child ? MPI_ROOT : 0, comm);
        MPI_Comm_remote_group(comm, &groups[round]);
        MPI_Comm_disconnect(&comm);
        if (!is_child)
            await_end_outside_mpi(child);
    }
    if (!is_child) {
        MPI_Group_compare(groups[0], groups[1], &likeness);
        CHECK_EQ(likeness, MPI_UNEQUAL);
        MPI_Group_free(&groups[1]);
    }
    MPI_Group_free(&groups[0]);
    test_finalize();
}

static void disconnect_with_a_freed_send(MPI_Comm comm, bool sends, int peer)
{
    buffer_t *buffer = buffer_create(test_device(DEVICE_HOST), LARGE);
    MPI_Request request;

    if (sends) {
        buffer_fill(buffer, 1, LARGE);
        MPI_Isend(BYTES_OF(buffer), peer, TAG, comm, &request);
        MPI_Request_free(&request);
        MPI_Comm_disconnect(&comm);
        buffer_fill(buffer, 2, LARGE);
    } else {
        usleep(200 * 1000);
        MPI_Recv(BYTES_OF(buffer), peer, TAG, comm, MPI_STATUS_IGNORE);
        MPI_Comm_disconnect(&comm);
        buffer_check(buffer, 1, LARGE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    buffer_free(buffer);
}

/* The later of these are invited, and so have requests of the library's own. */
static void send_buffered(MPI_Comm comm)
{
    static char room[3 * (LARGE + MPI_BSEND_OVERHEAD)];
    buffer_t *buffer = buffer_create(test_device(is_child ? DEVICE_HOST : best_kind()), LARGE);

    MPI_Buffer_attach(room, sizeof(room));
    for (int i = 0; i < 3; i++) {
        if (is_child)
            MPI_Bsend(BYTES_OF(buffer), world_rank, TAG, comm);
        else
            MPI_Recv(BYTES_OF(buffer), world_rank, TAG, comm, MPI_STATUS_IGNORE);
        MPI_Barrier(comm);
    }
    buffer_free(buffer);
}

static void disconnecting_waits(void)
{
    MPI_Comm comm = start_family(), within;

    MPI_Comm_dup(MPI_COMM_WORLD, &within);
    disconnect_with_a_freed_send(within, world_rank, 1 - world_rank);
    send_buffered(comm);
    disconnect_with_a_freed_send(comm, !is_child, world_rank);
    test_finalize();
}

static void one_side_disconnects(void)
{
    MPI_Comm comm = start_family();

    if (!is_child)
        MPI_Comm_disconnect(&comm);
    test_finalize();
}

/* The child's job is in MPI_Finalize long before the message is asked for. */
static void send_outlives_its_job(void)
{
    MPI_Comm comm = start_family();
    buffer_t *buffer = buffer_create(test_device(best_kind()), LARGE);
    MPI_Request request;

    if (is_child) {
        buffer_fill(buffer, 1, LARGE);
        MPI_Isend(BYTES_OF(buffer), world_rank, TAG, comm, &request);
        MPI_Request_free(&request);
    } else {
        usleep(500 * 1000);
        MPI_Recv(BYTES_OF(buffer), world_rank, TAG, comm, MPI_STATUS_IGNORE);
        buffer_check(buffer, 1, LARGE);
    }
    test_finalize();
    buffer_free(buffer);
}

static MPI_Info with_timeout(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "timeout", "1");
    return info;
}

static void change_the_secret(char *port)
{
    char *last_digit = port + strlen(port) - 2;
    *last_digit = *last_digit == '0' ? '1' : '0';
}

/* Rank 0 has the port. It accepts only after rank 1 has given one call up. */
static void calls_that_fail(void)
{
    char port[MPI_MAX_PORT_NAME], wrong[MPI_MAX_PORT_NAME];
    MPI_Comm comm, self = MPI_COMM_SELF;

    start();
    MPI_Info brief = with_timeout();
    if (world_rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        CHECK_ERROR(MPI_Comm_accept(port, brief, 0, self, &comm), MPI_ERR_PORT, "timed out");
    }
    MPI_Bcast(port, sizeof(port), MPI_CHAR, 0, MPI_COMM_WORLD);
    if (world_rank == 1)
        CHECK_ERROR(MPI_Comm_connect(port, brief, 0, self, &comm), MPI_ERR_PORT, "timed out");
    MPI_Barrier(MPI_COMM_WORLD);

    change_the_secret(memcpy(wrong, port, sizeof(port)));
    if (world_rank == 0) {
        MPI_Comm_accept(port, MPI_INFO_NULL, 0, self, &comm);
        MPI_Close_port(port);
    } else {
        CHECK_ERROR(MPI_Comm_connect(wrong, MPI_INFO_NULL, 0, self, &comm), MPI_ERR_PORT, "reset");
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, self, &comm);
    }
    swap_with_twin(comm, world_rank, best_kind(), best_kind(), LARGE);
    MPI_Comm_disconnect(&comm);

    CHECK_ERROR(MPI_Comm_connect(port, brief, 0, MPI_COMM_WORLD, &comm), MPI_ERR_PORT, "");
    CHECK_ERROR(MPI_Comm_accept(port, brief, 0, self, &comm), MPI_ERR_PORT, "no such port");
    CHECK_ERROR(MPI_Comm_connect("tag#0$connentry#00$", brief, 0, self, &comm), MPI_ERR_PORT,
                "MPI_Open_port");
    MPI_Info_free(&brief);
    test_finalize();
}

/* For processes.sh, which starts each of the two by itself. They meet twice. */
static void meet_through_a_file(bool accepts)
{
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm comm;

    start();
    if (world_rank == 0) {
        FILE *pipe = fopen(getenv("TEST_PIPE"), accepts ? "w" : "r");
        if (accepts)
            MPI_Open_port(MPI_INFO_NULL, port);
        CHECK(accepts ? fputs(port, pipe) > 0 : fgets(port, sizeof(port), pipe) != NULL);
        fclose(pipe);
    }
    for (int round = 0; round < 2; round++) {
        (accepts ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                                                       &comm);
        swap_every_kind(comm, accepts);
        MPI_Comm_disconnect(&comm);
    }
    test_finalize();
}

static void server(void)
{
    meet_through_a_file(true);
}

static void client(void)
{
    meet_through_a_file(false);
}

static const test_case_t cases[] = {
    ONCE(messages),
    ONCE(merged),
    ONCE(children_come_and_go),
    ONCE(send_outlives_its_job),
    ONCE(silent_children),
    ONCE(disconnecting_waits),
    ONCE(one_side_disconnects),
    ONCE(calls_that_fail),
    ONCE(server),
    ONCE(client),
};

int main(int argc, char **argv)
{
    arguments = argv;
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
