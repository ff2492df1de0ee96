! The CUDA driver calls that the Fortran programs make.
interface
    integer(c_int) function cu_init(flags) bind(c, name='cuInit')
        import
        integer(c_int), value :: flags
    end function
    integer(c_int) function cu_retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
        import
        type(c_ptr) :: context
        integer(c_int), value :: device
    end function
    integer(c_int) function cu_push(context) bind(c, name='cuCtxPushCurrent_v2')
        import
        type(c_ptr), value :: context
    end function
    integer(c_int) function cu_alloc(address, size) bind(c, name='cuMemAlloc_v2')
        import
        type(c_ptr) :: address
        integer(c_size_t), value :: size
    end function
    integer(c_int) function cu_upload(to, from, size) bind(c, name='cuMemcpyHtoD_v2')
        import
        type(c_ptr), value :: to
        integer(c_int) :: from(*)
        integer(c_size_t), value :: size
    end function
    integer(c_int) function cu_download(to, from, size) bind(c, name='cuMemcpyDtoH_v2')
        import
        integer(c_int) :: to(*)
        type(c_ptr), value :: from
        integer(c_size_t), value :: size
    end function
end interface
