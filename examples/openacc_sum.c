/* host_data use_device gives MPI the device's copy of an OpenACC array.
 *
 * Only a compile check: this has never run on a GPU, and without one OpenACC uses host memory. */

#include <mpi.h>
#include <stdio.h>

enum {
    COUNT = 1000
};

int main(int argc, char **argv)
{
    double field[COUNT];
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

#pragma acc data copyout(field)
    {
#pragma acc parallel loop
        for (int i = 0; i < COUNT; i++)
            field[i] = rank + i;

#pragma acc host_data use_device(field)
        MPI_Allreduce(MPI_IN_PLACE, field, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }

    printf("rank %d has %g ... %g\n", rank, field[0], field[COUNT - 1]);
    MPI_Finalize();
    return 0;
}
