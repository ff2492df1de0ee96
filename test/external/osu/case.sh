#!/bin/bash
# Usage: case.sh host|cuda NODES PROGRAM RANKS [OPTION]...
# Runs one of the OSU benchmarks that conda-forge built for MVAPICH.
set -euo pipefail
# shellcheck source=test/external/support.bash
. "$(dirname "$0")/../support.bash"

memory=$1 nodes=$2 program=$3 ranks=$4 options=("${@:5}")
need "$EXTERNAL/osu/$program" "the OSU benchmarks and so micromamba"
[ -n "${CUDA_DOUBLE_DIR:-}" ] || skip "needs the CUDA double"

# MVAPICH's name for the library, and those of its network libraries that the machine lacks.
link_libraries() {
    local missing library
    mkdir "$scratch/lib"
    ln -s "$MPI_PREFIX/lib/libmpi.so.12" "$scratch/lib/libmpi.so.0"
    LD_LIBRARY_PATH=$scratch/lib:$LD_LIBRARY_PATH
    while missing=$(ldd "$EXTERNAL/osu/$program" 2>&1 | awk '/=> not found/ { print $1 }' | sort -u) &&
        [ -n "$missing" ]; do
        for library in $missing; do
            [ -e "$EXTERNAL/mvapich/lib/$library" ] || fail "there is no $library"
            ln -s "$EXTERNAL/mvapich/lib/$library" "$scratch/lib"
        done
    done
}

# The sizes lie on both sides of the library's thresholds.
sizes=(-m 4:1048576:8) rows=7
case $nodes in
one-node) route=ipc ;;
two-nodes) route=pipeline ;;
esac
case $program in
osu_cas_latency | osu_fop_latency) sizes=() rows=1 route=eager ;;
osu_*barrier) sizes=() rows=1 ;;
# At one end or both, these double the size whatever they are told.
osu_multi_lat | osu_latency_mt) sizes=(-m 4:1048576) rows=19 ;;
esac

link_libraries
spread_over "$nodes"
cd "$scratch"
MPIR_CVAR_ACCEL_REPORT=1 launch "$MPI_PREFIX" "$ranks" \
    "$MPIEXEC" -n "$ranks" "$EXTERNAL/osu/$program" -i 2 -x 1 "${sizes[@]}" "${options[@]}"

row='^ *[0-9][0-9. ]*'
[[ " ${options[*]} " != *' -c '* ]] || row+=' (Pass|passed)'
found=$(grep -Ec "$row *\$" output) || true
((found == rows)) || fail "$found of $rows results match $row"
! grep -Ei 'fail|error' output || fail "it reports those failures"
[ "$memory" = host ] || grep -Eq "^mpi-accel rank [0-9]+: ${route}_(send|recv): [1-9]" output ||
    fail "no message took the $route route"
