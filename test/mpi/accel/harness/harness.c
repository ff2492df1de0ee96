#include "harness.h"

#include "route_rules.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77,
    POLLS = 200,
    SMALL_SIZE = 777,
    DRAIN_SECONDS = 20
};

int world_rank;
int world_size;

static const char *case_name;
static bool run_skipped;
static int runs_passed;

static void report_skip(const char *what, const char *reason)
{
    if (world_rank == 0)
        printf("skipped: %s: %s\n", what, reason);
    fflush(stdout);
}

void test_skip(const char *format, ...)
{
    char reason[512];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof(reason), format, args);
    va_end(args);

    report_skip(case_name, reason);
    run_skipped = true;
}

static bool has_kind(device_kind_t kind)
{
    static bool reported[DEVICE_KIND_COUNT];
    const char *reason = device_unavailable(kind);
    if (!reason)
        return true;

    const char *require_all = getenv("REQUIRE_ALL");
    if (require_all && strcmp(require_all, "1") == 0)
        FAIL("REQUIRE_ALL=1, but there is no %s memory: %s", device_kind_name(kind), reason);
    if (!reported[kind])
        report_skip(device_kind_name(kind), reason);
    reported[kind] = true;
    return false;
}

bool test_needs(device_kind_t kind)
{
    if (has_kind(kind))
        return true;
    run_skipped = true;
    return false;
}

int test_kinds(device_kind_t kinds[DEVICE_KIND_COUNT])
{
    int count = 0;
    for (device_kind_t kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (has_kind(kind))
            kinds[count++] = kind;
    if (count > 1 && kinds[1] == DEVICE_CUDA)
        test_device(DEVICE_CUDA);
    return count;
}

device_t *test_device(device_kind_t kind)
{
    static device_t *devices[DEVICE_KIND_COUNT];
    if (!devices[kind])
        devices[kind] = device_open(kind, 0);
    return devices[kind];
}

void test_allow_leaks(bool allowed)
{
    void (*call)(void) = dlsym(RTLD_DEFAULT, allowed ? "__lsan_disable" : "__lsan_enable");
    if (call)
        call();
}

static bool ignores_leaks;

void test_ignore_all_leaks(void)
{
    ignores_leaks = true;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's name */
int __lsan_is_turned_off(void)
{
    return ignores_leaks;
}

MPI_File test_temporary_file(void)
{
    const int mode = MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    char name[64];
    MPI_File file;
    snprintf(name, sizeof(name), "/tmp/mpi-accel-test-%d", (int) getpid());
    CHECK_EQ(MPI_File_open(MPI_COMM_SELF, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    check_errors_of_file(file);
    return file;
}

static bool message_is_waiting(MPI_Status *status)
{
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, status);
    return found;
}

void test_poll(void)
{
    /* A probe that finds something need not progress, so this one looks for an unused tag. */
    enum {
        UNUSED_TAG = 32766
    };
    for (int i = 0; i < POLLS; i++) {
        int found;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, UNUSED_TAG, MPI_COMM_WORLD, &found, &status);
    }
}

void test_check_incomplete(MPI_Request request)
{
    int complete;
    MPI_Status status;
    test_poll();
    MPI_Request_get_status(request, &complete, &status);
    CHECK(!complete);
}

void test_await_value(const char *variable, uint64_t value)
{
    double deadline = MPI_Wtime() + DRAIN_SECONDS;
    while (tool_read(variable) != value && MPI_Wtime() < deadline)
        test_poll();
    check_equal(__FILE__, __LINE__, variable, (long long) tool_read(variable), (long long) value);
}

void test_await_empty_pool(void)
{
    test_await_value("accel_pool_used_bytes", 0);
}

void test_init_plain(int thread_level)
{
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    CHECK(provided >= thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    check_errors_of_comm(MPI_COMM_WORLD);
    check_errors_of_comm(MPI_COMM_SELF);
}

void test_init(int thread_level)
{
    test_init_plain(thread_level);
    tool_start();
    messages_start();
    route_rules_start();
    routes_reset();
}

void test_finalize(void)
{
    route_rules_stop();
    messages_stop();
    tool_stop();
    MPI_Finalize();
}

static void begin_run(void)
{
    static uint64_t runs;
    messages_reseed(++runs);
    run_skipped = false;
}

static void end_run(void)
{
    check_set_step("the checks after the case");
    MPI_Barrier(MPI_COMM_WORLD);
    routes_check();
    CHECK_EQ(tool_read("accel_pool_used_bytes"), 0);

    MPI_Status status;
    if (message_is_waiting(&status))
        FAIL("a message from rank %d with tag %d is left over", status.MPI_SOURCE, status.MPI_TAG);
    MPI_Barrier(MPI_COMM_WORLD);
    runs_passed += !run_skipped;
}

static void run_each_size(const test_case_t *test, device_kind_t from, device_kind_t to)
{
    size_t eager = message_eager_size(SENDER);
    size_t sizes[] = {0, 1, SMALL_SIZE, eager, eager + 1, message_large_size()};
    int count = COUNT_OF(sizes);
    if (test->unit) {
        sizes[0] = test->unit;
        sizes[1] = (message_large_size() / test->unit + 1) * test->unit;
        count = 2;
    }

    for (int i = 0; i < count; i++) {
        check_set_case("%s, %s to %s, %zu bytes", test->name, device_kind_name(from),
                       device_kind_name(to), sizes[i]);
        begin_run();
        message_t message = message_new(from, to, sizes[i]);
        test->each_message(test->unit ? message_with_gaps(message) : message);
        end_run();
    }
}

static void run_pairing(const test_case_t *test, device_kind_t from, device_kind_t to)
{
    if (test->each_message) {
        run_each_size(test, from, to);
        return;
    }
    check_set_case("%s, %s to %s", test->name, device_kind_name(from), device_kind_name(to));
    begin_run();
    test->each_pairing(from, to);
    end_run();
}

static void run_case(const test_case_t *test)
{
    case_name = test->name;
    check_set_case("%s", test->name);
    /* The log of a test that hangs ends with the case's name. */
    if (world_rank == 0)
        printf("%s\n", test->name);
    fflush(stdout);

    if (test->once) {
        begin_run();
        test->once();
        end_run();
        return;
    }

    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    if (test->each_device) {
        for (int i = 1; i < count; i++) {
            check_set_case("%s, %s", test->name, device_kind_name(kinds[i]));
            begin_run();
            test->each_device(kinds[i]);
            end_run();
        }
        return;
    }
    for (int from = 0; from < count; from++)
        for (int to = 0; to < count; to++)
            run_pairing(test, kinds[from], kinds[to]);
}

static const test_case_t *find_case(const char *name, const test_case_t *cases, int count)
{
    for (int i = 0; i < count; i++)
        if (strcmp(cases[i].name, name) == 0)
            return &cases[i];
    FAIL("there is no case called %s", name);
}

static int run_cases(int thread_level, int argc, char **argv, const test_case_t *cases, int count)
{
    test_init(thread_level);
    if (argc > 1) {
        for (int i = 1; i < argc; i++)
            run_case(find_case(argv[i], cases, count));
    } else {
        for (int i = 0; i < count; i++)
            run_case(&cases[i]);
    }
    check_set_case("MPI_Finalize");
    test_finalize();
    return runs_passed > 0 ? EXIT_SUCCESS : EXIT_SKIPPED;
}

int test_main(int argc, char **argv, const test_case_t *cases, int count)
{
    return run_cases(MPI_THREAD_SINGLE, argc, argv, cases, count);
}

int test_main_threaded(int argc, char **argv, const test_case_t *cases, int count)
{
    return run_cases(MPI_THREAD_MULTIPLE, argc, argv, cases, count);
}

int test_scenario(int argc, char **argv, const test_case_t *cases, int count)
{
    if (argc != 2)
        FAIL("the one argument is a case's name, such as %s", cases[0].name);

    const test_case_t *test = find_case(argv[1], cases, count);
    case_name = test->name;
    check_set_case("%s", test->name);
    begin_run();
    test->once();
    return run_skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}
