#!/bin/bash
# Usage: case.sh host|cuda NODES
# Builds datasets.c with Debian's headers and libraries alone, and runs it on ours.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=test/external/support.bash
. "$here/../support.bash"

readonly RANKS=3

need "$DEBIAN_LIB/libhdf5_mpich.so" "Debian's parallel HDF5"
[ -n "${CUDA_DOUBLE_DIR:-}" ] || skip "needs the CUDA double"
"${CC:-cc}" -std=c11 -Wall -Wextra -Werror -o "$scratch/datasets" "$here/datasets.c" \
    -isystem "$DEBIAN/include/hdf5/mpich" -isystem "$DEBIAN_LIB/mpich/include" \
    -I"$here/../../cuda-double/runtime/include" -L"$DEBIAN_LIB" -lhdf5_mpich -lmpich \
    -L"$CUDA_DOUBLE_DIR" -lcudart

spread_over "$2"
MPIR_CVAR_ACCEL_REPORT=1 launch_debians $RANKS "$scratch/datasets" "$1" "$scratch/file.h5"

[ "$(grep -c '^rank [0-9]*: 0 wrong elements' "$scratch/output")" = $RANKS ] ||
    fail "not every rank read what was written"
if [ "$1" = cuda ]; then
    [ "$(grep -c 'pool: .* [1-9][0-9]* pinned' "$scratch/output")" = $RANKS ] ||
        fail "not every rank gave the library device memory"
fi
