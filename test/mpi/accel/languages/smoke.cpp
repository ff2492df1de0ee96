// mpi_accel.h from C++, and CUDA memory through the C and the C++ bindings.
#include <mpi_accel.h>

#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

extern "C" {
int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxPushCurrent_v2(void *context);
int cuMemAlloc_v2(void **address, size_t size);
int cuMemcpyHtoD_v2(void *to, const void *from, size_t size);
int cuMemcpyDtoH_v2(void *to, void *from, size_t size);
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        std::fprintf(stderr, "FAILED: %s\n", what);
        std::exit(EXIT_FAILURE);
    }
}

#define REQUIRE(condition) require(condition, #condition)

int main()
{
    const int count = 100000;
    const size_t size = count * sizeof(int);
    MPI::Init();
    const int rank = MPI::COMM_WORLD.Get_rank();
    REQUIRE(MPIX_Query_cuda_support() == 1);

    void *context;
    void *device;
    REQUIRE(cuInit(0) == 0);
    REQUIRE(cuDevicePrimaryCtxRetain(&context, 0) == 0);
    REQUIRE(cuCtxPushCurrent_v2(context) == 0);
    REQUIRE(cuMemAlloc_v2(&device, size) == 0);

    std::vector<int> expected(count);
    std::vector<int> actual(count);
    std::iota(expected.begin(), expected.end(), 1);
    if (rank == 0) {
        REQUIRE(cuMemcpyHtoD_v2(device, expected.data(), size) == 0);
        MPI::COMM_WORLD.Send(device, count, MPI::INT, 1, 0);
    } else {
        MPI_Recv(device, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    REQUIRE(cuMemcpyDtoH_v2(actual.data(), device, size) == 0);
    REQUIRE(actual == expected);

    // The extensions link, with C linkage.
    void *address;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    REQUIRE(MPIX_Accel_cl_attach(nullptr, &address) != MPI_SUCCESS);
    REQUIRE(MPIX_ACCEL_BUFFER_TYPE != MPI_KEYVAL_INVALID);
    MPI::Finalize();
}
