/* Calls other than plain messages, when the driver fails to say anything about a tagged cl_mem. */
#include "harness/harness.h"
#include "test/opencl-platform/faults.h"

#include <stdlib.h>
#include <sys/mman.h>

#define QUERY "clGetMemObjectInfo"

enum {
    BLOCK = 4 * MIB,
    BYSTANDER = 4 * BLOCK,
    OPENCL_OUT_OF_RESOURCES = -5,
};

static const struct opencl_faults *faults;

static bool has_layer(void)
{
    if (!test_needs(DEVICE_OPENCL_ATTRIBUTES))
        return false;
    test_device(DEVICE_OPENCL_ATTRIBUTES);
    faults = opencl_faults_find();
    CHECK(faults || !getenv("REQUIRE_ALL"));
    if (!faults)
        test_skip("needs an OpenCL loader that takes layers");
    return faults != NULL;
}

static buffer_t *new_buffer(size_t size)
{
    return buffer_create(test_device(DEVICE_OPENCL_ATTRIBUTES), size);
}

#define CHECK_LOST(call)                                                                           \
    (faults->fail_at(QUERY, 1, OPENCL_OUT_OF_RESOURCES), CHECK_ERROR(call, MPI_ERR_OTHER, QUERY))

/* Zeros, with no room for a mapping of the library's above them. So its next comes just below. */
static uint8_t *map_bystander(void)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    uint8_t *bystander = mmap(NULL, BYSTANDER, PROT_READ | PROT_WRITE, flags, -1, 0), *filler;

    CHECK(bystander != MAP_FAILED);
    while ((filler = mmap(NULL, 2 * MIB, PROT_NONE, flags, -1, 0)) > bystander)
        CHECK(filler != MAP_FAILED);
    munmap(filler, 2 * MIB);
    return bystander;
}

/* First, while the stand-in for a lost address has still to be mapped. */
static void in_collectives(void)
{
    if (!has_layer())
        return;

    buffer_t *all = new_buffer(2 * BLOCK), *own = buffer_create(test_device(DEVICE_HOST), BLOCK);
    const device_mpi_buffer_t whole = all->mpi;

    buffer_fill(own, 1, BLOCK);
    MPI_Barrier(MPI_COMM_WORLD);

    const uint8_t *bystander = map_bystander();
    if (world_rank == 0) {
        CHECK_LOST(MPI_Gather(BYTES_OF(own), whole.buf, BLOCK, whole.type, 0, MPI_COMM_WORLD));
        CHECK_LOST(MPI_Scatter(whole.buf, BLOCK, whole.type, BYTES_OF(own), 0, MPI_COMM_WORLD));
    } else {
        TRY(MPI_Gather(BYTES_OF(own), NULL, 0, MPI_BYTE, 0, MPI_COMM_WORLD));
        CHECK_ERROR(MPI_Scatter(NULL, 0, MPI_BYTE, BYTES_OF(own), 0, MPI_COMM_WORLD), MPI_ERR_OTHER,
                    "");
    }
    for (size_t i = 0; i < BYSTANDER; i++)
        CHECK_EQ(bystander[i], 0);
    buffer_check_blank(all);
    buffer_free(own);
    buffer_free(all);
    routes_reset();
}

static void in_calls_that_nobody_waits_for(void)
{
    static char room[KIB];
    MPI_Request request;
    MPI_Win win;

    if (!has_layer())
        return;

    buffer_t *buffer = new_buffer(100);
    MPI_File file = test_temporary_file();
    const int peer = 1 - world_rank;

    CHECK_LOST(MPI_Send_init(BYTES_OF(buffer), peer, TAG, MPI_COMM_WORLD, &request));
    CHECK_LOST(MPI_Recv_init(BYTES_OF(buffer), peer, TAG, MPI_COMM_WORLD, &request));
    CHECK_LOST(MPI_Pack(BYTES_OF(buffer), room, sizeof(room), &(int){0}, MPI_COMM_WORLD));
    CHECK_LOST(MPI_Sendrecv_replace(BYTES_OF(buffer), peer, TAG, peer, TAG, MPI_COMM_WORLD,
                                    MPI_STATUS_IGNORE));
    faults->fail_from(QUERY, 1, OPENCL_OUT_OF_RESOURCES);
    CHECK(TRY(MPI_File_write(file, BYTES_OF(buffer), MPI_STATUS_IGNORE)) != MPI_SUCCESS);
    MPI_File_close(&file);

    MPI_Win_create(room, sizeof(room), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_errors_of_win(win);
    MPI_Win_fence(0, win);
    CHECK_LOST(MPI_Put(BYTES_OF(buffer), peer, 0, 100, MPI_BYTE, win));
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);

    MPI_Buffer_attach(room, sizeof(room));
    CHECK_LOST(MPI_Bsend(BYTES_OF(buffer), peer, TAG, MPI_COMM_WORLD));
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    faults->clear_failures();
    buffer_free(buffer);
    routes_reset();
}

static const test_case_t cases[] = {ONCE(in_collectives), ONCE(in_calls_that_nobody_waits_for)};

int main(int argc, char **argv)
{
    return test_main(argc, argv, cases, COUNT_OF(cases));
}
