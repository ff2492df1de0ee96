/* PETSc's way: reduce one device int into its neighbour, on a communicator of one process, and
 * take a crash for a no. */

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void crashed(int number)
{
    static const char answer[] = "crashed\n";

    (void) number;
    _exit(write(STDOUT_FILENO, answer, sizeof(answer) - 1) < 0);
}

int main(int argc, char **argv)
{
    int pair[2] = {41, 0}, *on_device;

    MPI_Init(&argc, &argv);
    if (cudaMalloc((void **) &on_device, sizeof(pair)) != cudaSuccess ||
        cudaMemcpy(on_device, pair, sizeof(pair), cudaMemcpyHostToDevice) != cudaSuccess ||
        cudaDeviceSynchronize() != cudaSuccess)
        return 1;

    signal(SIGSEGV, crashed);
    int code = MPI_Allreduce(on_device, on_device + 1, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    signal(SIGSEGV, SIG_DFL);

    cudaMemcpy(pair, on_device, sizeof(pair), cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    printf("code %d, sum %d\n", code, pair[1]);
    return MPI_Finalize();
}
