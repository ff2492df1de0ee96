! found.c in Fortran.
program found
    use mpi_f08
    use mpi_accel
    implicit none
    integer :: ranks, devices

    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call MPIX_Accel_get_device_count(devices)
    print '(i0, 3a)', ranks, ' ranks, ', trim(merge('some', 'no  ', devices > 0)), ' devices'
    call MPI_Finalize()
end program
