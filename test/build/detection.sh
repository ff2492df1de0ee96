#!/usr/bin/env bash
# Each way in which applications find out that MPI takes device memory says yes, and can say no.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
needs_double
install_privately
clients=$top/test/build/detection
strict=(-Wall -Wextra -Wundef -pedantic -Werror)
unset MPICH_GPU_SUPPORT_ENABLED JULIA_MPI_HAS_CUDA

"$prefix/bin/mpicc" "${strict[@]}" -std=c99 -o by_macros "$clients/by_macros.c"
# shellcheck disable=SC2086 # the flags are separate words
"$prefix/bin/mpicc" -o by_trying $cuda_cflags "$clients/by_trying.c" $cuda_libs
for client in by_query by_variable; do
    "$prefix/bin/mpicxx" "${strict[@]}" -o $client -x c++ "$clients/$client.c"
done
# For versions of PyTorch that know only the macro.
"$prefix/bin/mpicxx" -DMPIX_CUDA_AWARE_SUPPORT=1 -o by_forced_macro -x c++ "$clients/by_variable.c"

prints "cuda 1, hip 0, ze 0" ./by_query
prints "cuda 1, rocm 0" ./by_macros
prints "pytorch 1, lammps 0" ./by_forced_macro
prints "code 0, sum 41" ./by_trying

prints "cuda 0, hip 0, ze 0" env MPIR_CVAR_ENABLE_GPU=0 ./by_query
prints "cuda 0, rocm 0" env MPIR_CVAR_ENABLE_GPU=0 ./by_macros
prints "crashed" env MPIR_CVAR_ENABLE_GPU=0 ./by_trying

select_installation
prints "pytorch 1, lammps 1" ./by_variable
prints "MPICH Version: 4.0.2 true" python3 "$clients/by_loading.py"
