! Sums the second half of an array in CUDA memory over all ranks.
program cuda_sum
    use, intrinsic :: iso_c_binding
    use mpi_f08
    use mpi_accel
    implicit none

    interface
        integer(c_int) function cudaSetDevice(device) bind(c, name='cudaSetDevice')
            import
            integer(c_int), value :: device
        end function
        integer(c_int) function cudaMalloc(address, bytes) bind(c, name='cudaMalloc')
            import
            type(c_ptr), intent(out) :: address
            integer(c_size_t), value :: bytes
        end function
        integer(c_int) function cudaMemcpy(to, from, bytes, way) bind(c, name='cudaMemcpy')
            import
            type(c_ptr), value :: to, from
            integer(c_size_t), value :: bytes
            integer(c_int), value :: way
        end function
        integer(c_int) function cudaFree(address) bind(c, name='cudaFree')
            import
            type(c_ptr), value :: address
        end function
    end interface

    integer, parameter :: n = 1000
    integer(c_int), parameter :: to_device = 1, to_host = 2
    real(c_float), target :: host(n)
    real(c_float), pointer, contiguous :: field(:)
    type(MPIX_Accel_device) :: device
    type(c_ptr) :: address
    integer :: rank, i

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPIX_Accel_get_device(MPI_COMM_WORLD%MPI_VAL, 'SELECT ALL WHERE api = cuda'//c_null_char, &
                               device)
    if (device%index == MPI_UNDEFINED) error stop 'cuda_sum: there is no CUDA device'
    call check(cudaSetDevice(device%cuda_ordinal))

    host = [(real(i * (rank + 1)), i = 1, n)]
    call check(cudaMalloc(address, c_sizeof(host)))
    call check(cudaMemcpy(address, c_loc(host), c_sizeof(host), to_device))

    ! The host must not read this array, only pass it on.
    call c_f_pointer(address, field, [n])
    call MPI_Allreduce(MPI_IN_PLACE, field(n/2 + 1:), n/2, MPI_REAL, MPI_SUM, MPI_COMM_WORLD)

    call check(cudaMemcpy(c_loc(host), address, c_sizeof(host), to_host))
    print '(a, i0, a, 3(1x, f0.1))', 'rank ', rank, ' has', host(n/2), host(n/2 + 1), host(n)

    call check(cudaFree(address))
    call MPI_Finalize()

contains
    subroutine check(error)
        integer(c_int), intent(in) :: error
        if (error /= 0) error stop 'cuda_sum: a CUDA call failed'
    end subroutine
end program
