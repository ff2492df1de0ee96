#!/usr/bin/env bash
# Builds a program with one of the compiler wrappers, as a user would, and runs it.
# Usage: wrappers.sh WRAPPER SOURCE. test/run sets MPIEXEC and MPI_PREFIX.
set -euo pipefail

wrapper=$MPI_PREFIX/bin/$1
here=$(cd "$(dirname "$0")" && pwd)

skip() {
    echo "skipped: $1"
    exit 77
}

[ -x "$wrapper" ] || skip "there is no $1"
[ -n "${CUDA_DOUBLE_DIR:-}" ] || skip "links against the CUDA double"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The wrappers name the prefix that `make install` fills, which may be empty or out of date.
configured=$(sed -n 's/^prefix=//p' "$wrapper")
script=$(<"$wrapper")
echo "${script//"$configured"/"$MPI_PREFIX"}" >"$1"

bash "$1" -o program "$here/$2" -L"$CUDA_DOUBLE_DIR" -lcuda
LD_LIBRARY_PATH=$MPI_PREFIX/lib:$LD_LIBRARY_PATH "$MPIEXEC" -n 2 ./program
