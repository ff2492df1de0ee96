#!/bin/bash
# The benchmarks move the right bytes in every mode, and the demo runs. No figure is judged.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Usage: validates PROGRAM ARGUMENT...
validates() {
    local output
    echo "$*"
    output=$("$MPIEXEC" -n 2 "$MPI_PREFIX/bin/$1" -c -m 64K:1M -x 1 -i 2 --repetitions 1 "${@:2}")
    [ "$(grep -c ' Pass$' <<<"$output")" = 5 ] || { echo "$output" && exit 1; }
}

for device in cuda opencl; do
    validates accel_latency -d $device --compare all D D
    validates accel_bw -d $device -W 4 --compare all H D
    validates accel_bibw -d $device -W 4 --compare all D D
done
validates accel_bw -d opencl --opencl attributes -W 4 D H

status=0
"$MPIEXEC" -n 2 "$MPI_PREFIX/bin/accel_bw" -d hip || status=$?
[ $status = 2 ]

output=$(benchmarks/demo)
echo "$output"
[ "$(grep -c ' intact$' <<<"$output")" = 12 ]
