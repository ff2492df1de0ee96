#!/usr/bin/env bash
# The shared ring's file, in a /dev/shm that only this script can see.
# test/run sets MPIEXEC and TEST_PROGRAMS, and passes the name of a function below.
set -euo pipefail
# shellcheck source=test/mpi/accel/jobs.sh
source "$(dirname "$0")/jobs.sh"

nothing_is_left_after_a_kill() {
    mount -t tmpfs -o size=256M tmpfs /dev/shm
    launch 2 ring_segment killed_in_mid_transfer
    [ "$status" != 0 ] || fail "the job outlived SIGKILL"
    expect_lines 0 FAILED
    expect_lines 2 'has used its ring$'
    output=$(ls -A /dev/shm)
    [ -z "$output" ] || fail "the files above are left in /dev/shm"
}

# UCX's own shared memory would not fit either.
small_dev_shm() {
    mount -t tmpfs -o size=1M tmpfs /dev/shm
    succeed 2 UCX_TLS=tcp,self ring_segment without_room
    expect_lines 1 '^mpi-accel'
    expect_lines 1 '^mpi-accel: warning: .*/dev/shm'
}

in_namespaces "$@"
