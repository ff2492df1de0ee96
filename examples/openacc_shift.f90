! host_data use_device gives MPI the device's copies of OpenACC arrays.
!
! Only a compile check: this has never run on a GPU, and without one OpenACC uses host memory.
program openacc_shift
    use mpi_f08
    implicit none
    integer, parameter :: n = 1000
    real :: mine(n), received(n)
    integer :: rank, ranks, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)

    !$acc data create(mine) copyout(received)
    !$acc parallel loop
    do i = 1, n
        mine(i) = real(rank + i)
    end do

    !$acc host_data use_device(mine, received)
    call MPI_Sendrecv(mine, n, MPI_REAL, modulo(rank + 1, ranks), 0, received, n, MPI_REAL, &
                      modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    !$acc end host_data
    !$acc end data

    print '(a, i0, a, 2(1x, f0.1))', 'rank ', rank, ' received', received(1), received(n)
    call MPI_Finalize()
end program
