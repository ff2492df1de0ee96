/* Uses a header and a function that only this library has. */

#include <mpi_accel.h>
#include <stdio.h>

int main(void)
{
    int size, devices;

    MPI_Init(NULL, NULL);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPIX_Accel_get_device_count(&devices);
    printf("%d ranks, %s devices\n", size, devices > 0 ? "some" : "no");
    return MPI_Finalize();
}
