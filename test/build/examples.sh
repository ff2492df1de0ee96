#!/usr/bin/env bash
# The installed examples build by their own Makefile, and print the right numbers.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
needs_double
needs_python
install_privately
select_installation

cp -R "$prefix/share/doc/mpi-accel/examples/." .
make -j2 {CFLAGS,FFLAGS}='-O2 -Wall -Werror' CUDA_CFLAGS="$cuda_cflags" CUDA_LIBS="$cuda_libs"

prints "rank 0 received 3 ... 300000; the last sum is 600000
rank 1 received 1 ... 100000; the last sum is 600000
rank 2 received 2 ... 200000; the last sum is 600000" mpiexec -n 3 ./cuda_ring

prints "rank 0 has 500.0 3006.0 6000.0
rank 1 has 1000.0 3006.0 6000.0
rank 2 has 1500.0 3006.0 6000.0" mpiexec -n 3 ./cuda_sum

prints "rank 0 has the halo 20063 ... 24095 beside 1
rank 1 has the halo 63 ... 4095 beside 10001
rank 2 has the halo 10063 ... 14095 beside 20001" mpiexec -n 3 ./opencl_halo

prints "rank 0 has the halo [103 107 111]; row 1 sums to [114 110 112 114]
rank 1 has the halo [ 3  7 11]; row 1 sums to [114 110 112 114]" mpiexec -n 2 "$python" pyopencl_halo.py

refuses "there is no OpenCL device" env OCL_ICD_VENDORS=/nonexistent ./opencl_halo

# The directives became calls of the OpenACC runtime: one for data, and one for host_data.
for program in openacc_sum openacc_shift; do
    [ "$(objdump -d $program | grep -c 'call.*<GOACC_data_start')" = 2 ] ||
        fail "$program lacks its data or host_data region"
done
echo "skipped: the OpenACC examples are only a compile check, as there is no GPU to offload to"
