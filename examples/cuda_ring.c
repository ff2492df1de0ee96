/* Passes an array in CUDA memory to the next rank, and then sums it over all ranks. */

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <mpi_accel.h>
#include <stdio.h>

enum {
    COUNT = 100000
};

static void require(int condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "cuda_ring: %s\n", problem);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

int main(int argc, char **argv)
{
    static int host[COUNT];
    int *mine, *received, rank, size, last;
    MPIX_Accel_device device;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    MPIX_Accel_get_device(MPI_COMM_WORLD, "SELECT ALL WHERE api = cuda", &device);
    require(device.index != MPI_UNDEFINED, "there is no CUDA device");
    check(cudaSetDevice(device.cuda_ordinal));

    for (int i = 0; i < COUNT; i++)
        host[i] = (rank + 1) * (i + 1);
    check(cudaMalloc((void **) &mine, sizeof(host)));
    check(cudaMalloc((void **) &received, sizeof(host)));
    check(cudaMemcpy(mine, host, sizeof(host), cudaMemcpyHostToDevice));

    MPI_Sendrecv(mine, COUNT, MPI_INT, (rank + 1) % size, 0, received, COUNT, MPI_INT,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, mine, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

    check(cudaMemcpy(host, received, sizeof(host), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(&last, mine + COUNT - 1, sizeof(last), cudaMemcpyDeviceToHost));
    printf("rank %d received %d ... %d; the last sum is %d\n", rank, host[0], host[COUNT - 1],
           last);

    check(cudaFree(mine));
    check(cudaFree(received));
    MPI_Finalize();
    return 0;
}
