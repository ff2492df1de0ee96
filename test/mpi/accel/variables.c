/* Settings and counters through MPI_T, and the programs behind messages.sh. */
#include "harness/harness.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_setting(const char *name, const char *value)
{
    int index;
    int count;
    MPI_T_cvar_handle handle;
    CHECK_EQ(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQ(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQ(MPI_T_cvar_write(handle, value), MPI_SUCCESS);
    CHECK_EQ(MPI_T_cvar_handle_free(&handle), MPI_SUCCESS);
}

static void check_setting(const char *name, const char *expected)
{
    char value[TOOL_TEXT_SIZE];
    tool_setting(name, value);
    if (strcmp(value, expected) != 0)
        FAIL("%s is \"%s\", not \"%s\"", name, value, expected);

    int index;
    char help[1024];
    int help_length = sizeof(help);
    CHECK_EQ(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    CHECK_EQ(
        MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, NULL, help, &help_length, NULL, NULL),
        MPI_SUCCESS);
    CHECK(strlen(help) > 0);
}

static void check_counter(const char *route, const char *unit)
{
    char name[64];
    snprintf(name, sizeof(name), "accel_%s_%s", route, unit);
    check_set_step("%s", name);

    int index;
    int binding;
    int read_only;
    int continuous;
    MPI_Datatype type;
    CHECK_EQ(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_COUNTER, &index), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_get_info(index, NULL, NULL, NULL, NULL, &type, NULL, NULL, NULL, &binding,
                                 &read_only, &continuous, NULL),
             MPI_SUCCESS);
    CHECK(type == MPI_UNSIGNED_LONG_LONG && binding == MPI_T_BIND_NO_OBJECT);
    CHECK(read_only && continuous);
}

static void defaults_and_descriptions(void)
{
    test_init(MPI_THREAD_SINGLE);
    check_setting("MPIR_CVAR_ACCEL_POOL_SIZE", "32M");
    check_setting("MPIR_CVAR_ACCEL_CHUNK_SIZE", "auto");
    check_setting("MPIR_CVAR_ACCEL_EAGER_SIZE", "128K");
    check_setting("MPIR_CVAR_ACCEL_NUM_STREAMS", "4");
    check_setting("MPIR_CVAR_ACCEL_IPC", "1");
    check_setting("MPIR_CVAR_ACCEL_IPC_CACHE_ENTRIES", "256");
    check_setting("MPIR_CVAR_ACCEL_IPC_CACHE_SIZE", "auto");
    check_setting("MPIR_CVAR_ACCEL_GPUDIRECT", "1");
    check_setting("MPIR_CVAR_ACCEL_RING", "1");
    check_setting("MPIR_CVAR_ACCEL_MAP", "1");
    check_setting("MPIR_CVAR_ACCEL_REPORT", "0");
    CHECK_EQ(tool_read("accel_pool_bytes"), 32 * MIB);
    for (int i = 0; i < ROUTE_COUNT; i++) {
        check_counter(route_name(i), "messages");
        check_counter(route_name(i), "bytes");
    }
    test_finalize();
}

static void transfer_sizes(const size_t *sizes, int size_count)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    for (int kind = 1; kind < count; kind++)
        for (int i = 0; i < size_count; i++)
            message_transfer(message_new(kinds[kind], kinds[kind], sizes[i]));
    routes_check();
}

static void written_before_init(void)
{
    int provided;
    CHECK_EQ(setenv("MPIR_CVAR_ACCEL_POOL_SIZE", "1M", 1), 0);
    CHECK_EQ(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
    check_setting("MPIR_CVAR_ACCEL_POOL_SIZE", "1M");
    write_setting("MPIR_CVAR_ACCEL_POOL_SIZE", "100k");
    write_setting("MPIR_CVAR_ACCEL_CHUNK_SIZE", "30K");
    write_setting("MPIR_CVAR_ACCEL_EAGER_SIZE", "500");

    test_init(MPI_THREAD_SINGLE);
    CHECK_EQ(tool_read("accel_pool_bytes"), 90 * KIB);
    CHECK_EQ(message_eager_size(SENDER), 500);
    transfer_sizes((size_t[]){500, 501, MIB}, 3);

    /* The pool is fixed from here on. */
    write_setting("MPIR_CVAR_ACCEL_POOL_SIZE", "1G");
    transfer_sizes((size_t[]){MIB}, 1);
    CHECK_EQ(tool_read("accel_pool_bytes"), 90 * KIB);
    CHECK(tool_read("accel_pool_high_water_bytes") <= 90 * KIB);
    test_finalize();
    CHECK_EQ(MPI_T_finalize(), MPI_SUCCESS);
}

/* M_PERTURB makes malloc return dirty memory, which a new handle must not count from. */
static void counters_start_at_zero(void)
{
    test_init(MPI_THREAD_SINGLE);
    int index;
    CHECK_EQ(MPI_T_pvar_get_index("accel_eager_send_bytes", MPI_T_PVAR_CLASS_COUNTER, &index),
             MPI_SUCCESS);
#ifndef __SANITIZE_ADDRESS__ /* which fills new memory itself */
    CHECK_EQ(mallopt(M_PERTURB, 0x55), 1);
#endif

    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    int count;
    unsigned long long bytes;
    transfer_sizes((size_t[]){100}, 1);
    CHECK_EQ(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_read(session, handle, &bytes), MPI_SUCCESS);
    CHECK_EQ(bytes, 0);
    CHECK_EQ(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
    test_finalize();
}

static void print_pool_size(void)
{
    test_init(MPI_THREAD_SINGLE);
    printf("pool of %llu bytes\n", (unsigned long long) tool_read("accel_pool_bytes"));
    test_finalize();
}

static bool choose_device_kind(device_kind_t *kind)
{
    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    *kind = kinds[count > 1];
    if (count == 1)
        test_skip("needs a device");
    return count > 1;
}

static void fatal_error(void)
{
    device_kind_t kind;
    test_init(MPI_THREAD_SINGLE);
    if (choose_device_kind(&kind)) {
        buffer_t *buffer = buffer_create(test_device(kind), 100);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
        MPI_Send(buffer->mpi.buf, MIB, buffer->mpi.type, world_rank, TAG, MPI_COMM_WORLD);
    }
    test_finalize();
}

static const test_case_t cases[] = {
    ONCE(defaults_and_descriptions), ONCE(written_before_init), ONCE(counters_start_at_zero),
    ONCE(print_pool_size),           ONCE(fatal_error),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
