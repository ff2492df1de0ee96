// found.c, through the C++ bindings, which have a library of their own.

#include <cstdio>
#include <mpi_accel.h>

int main()
{
    int devices;

    MPI::Init();
    MPIX_Accel_get_device_count(&devices);
    std::printf("%d ranks, %s devices\n", MPI::COMM_WORLD.Get_size(), devices > 0 ? "some" : "no");
    MPI::Finalize();
}
