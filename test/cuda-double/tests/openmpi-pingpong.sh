#!/bin/sh
# Proves the double with a client that we did not write: Open MPI 5 moves device buffers on it.
# Run from the directory that holds build/.
set -eu

prefix=${OPENMPI_PREFIX:-build/openmpi}
if [ ! -x "$prefix/bin/mpirun" ]; then
    echo "skipped: no Open MPI in $prefix (set OPENMPI_PREFIX)"
    exit 77
fi
if [ ! -f "$prefix/lib/openmpi/mca_accelerator_cuda.so" ]; then
    echo "skipped: the Open MPI in $prefix has no CUDA component"
    exit 77
fi

# Open MPI's launcher listens on every interface, and refuses loopback while there is another.
# So it gets a network namespace with nothing else in it.
PATH=$PATH:/usr/sbin:/sbin
isolation=--net
[ "$(id -u)" -eq 0 ] || isolation=-rn
if ! unshare "$isolation" ip link set lo up; then
    echo "skipped: cannot make a network namespace to keep Open MPI on loopback"
    exit 77
fi

prefix=$(cd "$prefix" && pwd)
double=$(cd build/cuda-double && pwd)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# conda-forge's mpicc wants conda's own compiler.
${CC:-cc} -std=c11 -O2 -o "$scratch/pingpong" "$(dirname "$0")/openmpi-pingpong.c" \
    -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath-link,"$prefix/lib" -lmpi \
    -L"$double" -lcuda -ldl

# pingpong [NAME=VALUE...] runs with those settings and none of the caller's.
pingpong() {
    echo "Open MPI on the double${1:+, $*}"
    unshare "$isolation" sh -c 'ip link set lo up && exec "$@"' sh \
        env -i PATH="$prefix/bin:$PATH" HOME="$scratch" TMPDIR="$scratch" \
        LD_LIBRARY_PATH="$double:$prefix/lib" "$@" \
        "$prefix/bin/mpirun" -n 2 --host localhost:2 --timeout 60 \
        --allow-run-as-root --oversubscribe --bind-to none \
        --mca pml ob1 --mca btl self,sm --mca osc sm --mca coll basic,self,libnbc \
        --mca accelerator cuda --mca opal_cuda_support 1 \
        "$scratch/pingpong"
}

pingpong
pingpong CUDA_DOUBLE_LINK_MBPS=2000 CUDA_DOUBLE_PAGEABLE_ASYNC=block
