/* Whether devices are supported, and life without them. Each case has its own process. */
#include "harness/drivers.h"
#include "harness/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_loaded(const char *soname)
{
    return dlopen(soname, RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static int gpu_support(int type)
{
    int supported = -1;
    CHECK_EQ(MPIX_GPU_query_support(type, &supported), MPI_SUCCESS);
    return supported;
}

static void check_queries(bool cuda, bool opencl)
{
    CHECK_EQ(MPIX_Query_cuda_support(), cuda);
    CHECK_EQ(gpu_support(MPIX_GPU_SUPPORT_CUDA), cuda);
    CHECK_EQ(MPIX_Query_opencl_support(), opencl);
    CHECK_EQ(gpu_support(MPIX_GPU_SUPPORT_OPENCL), opencl);
    CHECK_EQ(MPIX_Query_hip_support(), 0);
    CHECK_EQ(gpu_support(MPIX_GPU_SUPPORT_ZE), 0);
}

static void transfer_on_the_host(void)
{
    message_transfer(message_new(DEVICE_HOST, DEVICE_HOST, 100));
    message_transfer(message_new(DEVICE_HOST, DEVICE_HOST, 4 * MIB));
    int ranks = 1;
    MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(ranks, world_size);
}

/* The library is asked first, so that it has to find the drivers itself. */
static void queries_tell_the_truth(void)
{
    bool cuda = MPIX_Query_cuda_support();
    bool opencl = MPIX_Query_opencl_support();
    check_queries(cuda, opencl);
    test_init(MPI_THREAD_SINGLE);
    check_queries(cuda, opencl);

    if (cuda) {
        int count;
        struct cuda_calls cu = cuda_calls_of(dlopen("libcuda.so.1", RTLD_NOW));
        CHECK_EQ(cu.DeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    }
    /* A driver may be installed on a machine with no device. */
    CHECK(cuda ? is_loaded("libcuda.so.1") : device_count(DEVICE_CUDA) == 0);
    CHECK_EQ(opencl, device_count(DEVICE_OPENCL_ATTACH) > 0);

    int supported;
    CHECK_ERROR(MPIX_GPU_query_support(-1, &supported), MPI_ERR_ARG, "type");
    transfer_on_the_host();
    test_finalize();
    check_queries(cuda, opencl);
}

/* The test list takes the double and OpenCL's platforms away. */
static void without_drivers(void)
{
    if (dlopen("libcuda.so.1", RTLD_LAZY) || device_count(DEVICE_OPENCL_ATTACH) > 0) {
        test_skip("this machine's drivers cannot be hidden");
        return;
    }
    check_queries(false, false);
    test_init(MPI_THREAD_SINGLE);
    check_queries(false, false);
    transfer_on_the_host();
    test_finalize();
}

static void check_kinds_in(MPI_Info *info, bool has_devices)
{
    const char *const kinds[] = {",mpi,", ",system,", ",cuda,", ",cuda:device,", ",opencl,"};
    char value[MPI_MAX_INFO_VAL], list[MPI_MAX_INFO_VAL + 2];
    int length = sizeof(value), is_set;

    MPI_Info_get_string(*info, "mpi_memory_alloc_kinds", &length, value, &is_set);
    CHECK(is_set);
    snprintf(list, sizeof(list), ",%s,", value);
    for (int i = 0; i < COUNT_OF(kinds); i++)
        CHECK_EQ(strstr(list, kinds[i]) != NULL, i < 2 || has_devices);
    MPI_Info_free(info);
}

static void check_memory_kinds(bool has_devices)
{
    MPI_File file = test_temporary_file();
    MPI_Session session;
    MPI_Info info;
    MPI_Win win;

    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    check_kinds_in(&info, has_devices);
    MPI_File_get_info(file, &info);
    check_kinds_in(&info, has_devices);
    MPI_File_close(&file);
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_SELF, &win);
    MPI_Win_get_info(win, &info);
    check_kinds_in(&info, has_devices);
    MPI_Win_free(&win);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_get_info(session, &info);
    check_kinds_in(&info, has_devices);
    MPI_Session_finalize(&session);
}

static void host_program_loads_no_driver(void)
{
    test_init(MPI_THREAD_SINGLE);
    transfer_on_the_host();
    check_memory_kinds(true);
    CHECK_EQ(tool_read("accel_pool_pinned_bytes"), 0);
    CHECK_EQ(tool_read("accel_pool_high_water_bytes"), 0);
    test_finalize();
    CHECK(!is_loaded("libcuda.so.1"));
    CHECK(!is_loaded("libOpenCL.so.1"));
}

static void check_opencl_is_refused(void)
{
    const char *cause = "MPIR_CVAR_ENABLE_GPU";
    device_buffer_t *memory = device_alloc(test_device(DEVICE_OPENCL_ATTACH), 100);
    void *address;
    CHECK_ERROR(MPIX_Accel_cl_attach(device_raw_buffer(memory), &address),
                MPI_ERR_UNSUPPORTED_OPERATION, cause);

    /* The refusal may come with the attribute or with its use. */
    MPI_Datatype type;
    MPI_Type_dup(MPI_BYTE, &type);
    int code = TRY(MPI_Type_set_attr(type, MPIX_ACCEL_BUFFER_TYPE, MPIX_ACCEL_BUFFER_OPENCL));
    if (code == MPI_SUCCESS)
        code = TRY(MPI_Send(device_raw_buffer(memory), 1, type, SENDER, TAG, MPI_COMM_WORLD));
    CHECK_CODE(code, MPI_ERR_UNSUPPORTED_OPERATION, cause);
    MPI_Type_free(&type);
    device_free(memory);
}

/* The test list gives rank 1 alone MPIR_CVAR_ENABLE_GPU, and turns its devices off. */
static void receiver_with_gpus_disabled(void)
{
    if (getenv("MPIR_CVAR_ENABLE_GPU"))
        check_queries(false, false);
    test_init(MPI_THREAD_SINGLE);
    CHECK_EQ(getenv("MPIR_CVAR_ENABLE_GPU") != NULL, world_rank == RECEIVER);

    device_kind_t kinds[DEVICE_KIND_COUNT];
    int count = test_kinds(kinds);
    const struct cuda_double *control = cuda_double_find();
    uint64_t driver_calls = control ? control->calls(NULL) : 0;

    for (int i = 0; i < count; i++) {
        message_transfer(message_new(kinds[i], DEVICE_HOST, 100));
        message_transfer(message_new(kinds[i], DEVICE_HOST, 4 * MIB + 1));
        /* The third of these would be offered. */
        for (int round = 0; round < 3; round++) {
            message_t back = message_new(DEVICE_HOST, kinds[i], 2 * MIB);
            message_transfer(message_between(back, RECEIVER, SENDER));
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    routes_check();

    check_memory_kinds(world_rank != RECEIVER);
    if (world_rank == RECEIVER) {
        check_queries(false, false);
        CHECK_EQ(control ? control->calls(NULL) : 0, driver_calls);
        if (!device_unavailable(DEVICE_OPENCL_ATTACH))
            check_opencl_is_refused();
    }
    test_finalize();
}

static const test_case_t cases[] = {
    ONCE(queries_tell_the_truth),
    ONCE(without_drivers),
    ONCE(host_program_loads_no_driver),
    ONCE(receiver_with_gpus_disabled),
};

int main(int argc, char **argv)
{
    return test_scenario(argc, argv, cases, COUNT_OF(cases));
}
