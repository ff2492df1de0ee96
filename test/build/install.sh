#!/bin/bash
# An installation has what is promised, and neither holds nor needs a driver.
set -euo pipefail
cd "$(dirname "$0")/../.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

make -s install DESTDIR="$work"
cd "$work$(sed -n 's/^prefix = //p' Makefile)"

ls bin/{mpicc,mpicxx,mpifort,mpiexec,mpiaccel-info,mpiaccel-run,accel_bw,episim,fdm-seismology} \
    include/mpi_accel.{h,mod} share/doc/mpi-accel/README.accel
cmp lib/libmpi.so.12 lib/libmpich.so.12
if find . -name 'libcuda*' | grep . || readelf -d lib/libmpi.so.12 | grep -E 'libcuda|libOpenCL'; then
    echo "A driver is installed or linked."
    exit 1
fi
if nm -D --defined-only lib/libmpi.so.12 | grep -E ' (accel_|pinned_|wire_|MPIR_Accel|MPIDI_ACCEL)'; then
    echo "Internal symbols are exported."
    exit 1
fi
