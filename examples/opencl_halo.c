/* A kernel fills a grid, and a column of it goes to the next rank's halo. The datatype does the
 * packing and names the queue, so the program neither copies nor synchronises. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <mpi.h>
#include <mpi_accel.h>
#include <stdio.h>

enum {
    SIDE = 64
};

static const char *source = "kernel void fill(global int *grid, int rank)"
                            "{ grid[get_global_id(0)] = 10000 * rank + get_global_id(0); }";

static void check(cl_int error)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "opencl_halo: OpenCL error %d\n", error);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void enqueue_fill(cl_context context, cl_command_queue queue, cl_mem grid, int rank)
{
    const size_t cells = SIDE * SIDE;
    cl_int error;

    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "fill", &error);
    check(error);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &grid));
    check(clSetKernelArg(kernel, 1, sizeof(rank), &rank));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &cells, NULL, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseProgram(program);
}

int main(int argc, char **argv)
{
    int rank, size, host[SIDE][SIDE], *cells;
    MPIX_Accel_device device;
    MPI_Datatype column;
    cl_int error;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    MPIX_Accel_get_device(MPI_COMM_WORLD, "SELECT ALL WHERE api = opencl", &device);
    if (device.index == MPI_UNDEFINED) {
        fprintf(stderr, "opencl_halo: there is no OpenCL device\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    cl_context context = clCreateContext(NULL, 1, &device.cl_device, NULL, NULL, &error);
    check(error);
    cl_command_queue queue = clCreateCommandQueue(context, device.cl_device, 0, &error);
    check(error);
    cl_mem grid = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(host), NULL, &error);
    check(error);

    /* An address for MPI calls. The host must not read or write there. */
    MPIX_Accel_cl_attach(grid, (void **) &cells);
    MPI_Type_vector(SIDE, 1, SIDE, MPI_INT, &column);
    MPI_Type_commit(&column);
    MPI_Type_set_attr(column, MPIX_ACCEL_CL_QUEUE, queue);

    enqueue_fill(context, queue, grid, rank);
    MPI_Sendrecv(cells + SIDE - 1, 1, column, (rank + 1) % size, 0, cells, 1, column,
                 (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    check(clEnqueueReadBuffer(queue, grid, CL_TRUE, 0, sizeof(host), host, 0, NULL, NULL));
    printf("rank %d has the halo %d ... %d beside %d\n", rank, host[0][0], host[SIDE - 1][0],
           host[0][1]);

    MPI_Type_free(&column);
    MPIX_Accel_cl_detach(cells);
    clReleaseMemObject(grid);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    MPI_Finalize();
    return 0;
}
