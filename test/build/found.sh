#!/usr/bin/env bash
# CMake's FindMPI and pkg-config give programs that run, in C, C++ and Fortran.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
needs cmake pkg-config
needs_double
install_privately
sources=$top/test/build/found
# Starting OpenCL for each program would take most of the test's time.
export OCL_ICD_VENDORS=/nonexistent

# all_run DIRECTORY LAUNCHER...: with no environment, so by the run paths that they were given.
all_run() {
    local language
    for language in c cxx fort; do
        prints $'2 ranks, some devices\n2 ranks, some devices' "${@:2}" 2 "$1/found_$language"
        [[ $(ldd "$1/found_$language") == *"$prefix/lib/libmpi.so.12"* ]] || fail "another libmpi"
    done
}

(
    select_installation
    cmake -S "$sources" -B by-cmake
    cmake --build by-cmake --parallel 2

    mkdir by-pkg-config
    # shellcheck disable=SC2046 # the flags are separate words
    {
        cc -o by-pkg-config/found_c "$sources/found.c" $(pkg-config --cflags --libs mpi-accel)
        c++ -o by-pkg-config/found_cxx "$sources/found.cpp" $(pkg-config --cflags --libs mpi-accel-cxx)
        gfortran -o by-pkg-config/found_fort "$sources/found.f90" $(pkg-config --cflags --libs mpi-accel-fort)
        cc -o found_as_mpich "$sources/found.c" $(pkg-config --cflags --libs mpich)
    }
    prints "$version" pkg-config --modversion mpi-accel
)

[ "$(<by-cmake/launcher)" = "$prefix/bin/mpiexec -n" ] || fail "CMake found $(<by-cmake/launcher)"
all_run by-cmake "$prefix/bin/mpiexec" -n
all_run by-pkg-config "$prefix/bin/mpiexec" -n
prints "1 ranks, some devices" ./found_as_mpich
