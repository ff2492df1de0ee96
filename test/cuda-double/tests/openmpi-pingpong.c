/*
 * A validated ping-pong between device buffers, for an MPI library that is not ours. The double's
 * counters must show that the library itself moved every byte through the driver.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../api/driver.h"
#include "../cuda_double.h"

#define ROUNDS 3
#define LARGEST ((size_t) 8 << 20)

#define REQUIRE(condition) require((condition), #condition, __LINE__)
#define CUDA(call) REQUIRE((call) == CUDA_SUCCESS)

static const struct cuda_double *control;
static unsigned char expected[LARGEST], found[LARGEST];

static void require(bool satisfied, const char *condition, int line)
{
    if (satisfied)
        return;
    fprintf(stderr, "line %d: failed: %s\n", line, condition);
    exit(EXIT_FAILURE);
}

static uint64_t total(struct cuda_double_traffic traffic)
{
    return traffic.pinned_bytes + traffic.pageable_bytes;
}

static void upload(CUdeviceptr buffer, size_t size)
{
    CUDA(cuMemcpyHtoD_v2(buffer, expected, size));
    CUDA(cuCtxSynchronize());
}

/* Rank 1 returns the very buffer that it received into. */
static void round_trip(int rank, CUdeviceptr out, CUdeviceptr in, int size, int round)
{
    for (int i = 0; i < size; i++)
        expected[i] = (i + size + round) % 251;
    if (rank == 0)
        upload(out, size);

    control->reset_counters();
    if (rank == 0)
        MPI_Send((void *) out, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    MPI_Recv((void *) in, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send((void *) in, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);

    struct cuda_double_stats stats;
    control->stats(CUDA_DOUBLE_ALL_DEVICES, &stats);
    REQUIRE(total(stats.to_host) == (uint64_t) size);
    REQUIRE(total(stats.to_device) == (uint64_t) size);

    CUDA(cuMemcpyDtoH_v2(found, in, size));
    REQUIRE(memcmp(found, expected, size) == 0);
}

int main(int argc, char **argv)
{
    static const int sizes[] = {1, 8, 4097, 100000, LARGEST};
    CUcontext context;
    CUdeviceptr out, in;
    int rank, ranks;

    control = cuda_double_find();
    REQUIRE(control != NULL);
    CUDA(cuInit(0));
    CUDA(cuDevicePrimaryCtxRetain(&context, 0));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuMemAlloc_v2(&out, LARGEST));
    CUDA(cuMemAlloc_v2(&in, LARGEST));

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(ranks == 2);
    for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
        for (int round = 0; round < ROUNDS; round++)
            round_trip(rank, out, in, sizes[i], round);
        if (rank == 0)
            printf("%8d bytes: right, through the driver\n", sizes[i]);
    }
    MPI_Finalize();

    CUDA(cuMemFree_v2(out));
    CUDA(cuMemFree_v2(in));
    CUDA(cuDevicePrimaryCtxRelease_v2(0));
    return EXIT_SUCCESS;
}
