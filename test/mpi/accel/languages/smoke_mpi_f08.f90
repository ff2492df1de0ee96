! CUDA memory through the mpi_f08 module.
program smoke
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    include 'cuda.inc'

    integer, parameter :: count = 100000
    integer(c_size_t), parameter :: size = 4_c_size_t * count
    integer(c_int) :: expected(count), actual(count)
    integer(c_int), pointer, contiguous :: device(:)
    type(c_ptr) :: context, address
    type(MPI_Status) :: status
    integer :: rank, received, i, error

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    if (cu_init(0) /= 0) error stop 'cuInit'
    if (cu_retain(context, 0) /= 0) error stop 'cuDevicePrimaryCtxRetain'
    if (cu_push(context) /= 0) error stop 'cuCtxPushCurrent'
    if (cu_alloc(address, size) /= 0) error stop 'cuMemAlloc'
    call c_f_pointer(address, device, [count])

    expected = [(i, i = 1, count)]
    if (rank == 0) then
        if (cu_upload(address, expected, size) /= 0) error stop 'cuMemcpyHtoD'
        call MPI_Send(device, count, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    else
        call MPI_Recv(device, count, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, status, error)
        call MPI_Get_count(status, MPI_INTEGER, received, error)
        if (received /= count) error stop 'wrong count'
    end if
    if (cu_download(actual, address, size) /= 0) error stop 'cuMemcpyDtoH'
    if (any(actual /= expected)) error stop 'wrong data'
    call MPI_Finalize(error)
end program
