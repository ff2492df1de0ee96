#!/usr/bin/env bash
# Faults that are seen from outside a job.
# test/run sets MPIEXEC and TEST_PROGRAMS, and passes the name of a function below.
set -euo pipefail
# shellcheck source=test/mpi/accel/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly SECONDS_TO_END=10

corrupt_peer() {
    local faults line name setting refused_as
    mapfile -t faults < <("$TEST_PROGRAMS/corrupt_peer")
    ((${#faults[@]} > 0)) || fail "there are no faults"
    for line in "${faults[@]}"; do
        read -r name setting refused_as <<<"$line"
        echo "$name"
        launch 1 "$setting" corrupt_peer "$name" : \
            env "$setting" MPIR_CVAR_ACCEL_CHUNK_SIZE=16K corrupt_peer "$name"
        [ "$status" != 0 ] || fail "a bad $name went unnoticed"
        expect_lines 1 "^mpi-accel: fatal: a peer sent an invalid $refused_as\$"
    done
}

# kill_on_route KIND SETTING...
kill_on_route() {
    local victim died
    for victim in 0 1; do
        launch 2 TEST_VICTIM=$victim "TEST_KIND=$1" "${@:2}" processes killed
        [ "$status" != 0 ] || fail "the job outlived SIGKILL"
        expect_lines 0 FAILED
        expect_lines 1 "^rank $victim dies at"
        died=$(sed -n 's/^rank . dies at //p' <<<"$output")
        ((EPOCHSECONDS - died < SECONDS_TO_END)) || fail "the job lingered"
        output=$(ls -A /dev/shm && tail -n +2 /proc/sysvipc/shm)
        [ -z "$output" ] || fail "the segments above are left, by $*"
    done
}

killed_rank() {
    local two_nodes=(MPIR_CVAR_NOLOCAL=1 "UCX_TLS=tcp,self")
    mount -t tmpfs -o size=256M tmpfs /dev/shm
    kill_on_route cuda
    kill_on_route cuda MPIR_CVAR_ACCEL_IPC=0
    kill_on_route cuda "${two_nodes[@]}"
    kill_on_route opencl-attach
    kill_on_route opencl-attach "${two_nodes[@]}"
}

# In a user namespace, even root is held to the limit.
low_locked_memory() {
    local limit
    for limit in 64 0; do
        ulimit -l $limit
        succeed 2 sendrecv with_peer
    done
}

sessions_in_turn() {
    launch 1 processes sessions_in_turn
    [ "$status" != 0 ] || fail "the second session started"
    expect_lines 1 '^mpi-accel: fatal: MPI cannot start again'
}

separate_jobs() {
    local server
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    export TEST_PIPE=$work/port
    mkfifo "$TEST_PIPE"
    # This one has no launcher at all.
    "$TEST_PROGRAMS/dynamic" server &
    server=$!
    succeed 1 dynamic client
    wait $server || fail "the server failed"
}

# The pool's size, whatever the route.
pinned_bytes() {
    local ranks ipc
    for ranks in 2 "${TEST_RANKS:-64}"; do
        for ipc in 1 0; do
            succeed "$ranks" MPIR_CVAR_ACCEL_IPC=$ipc processes print_pinned_bytes
            expect_lines "$ranks" "^pinned at most $((32 << 20))\$"
        done
    done
}

case $1 in
killed_rank | low_locked_memory) in_namespaces "$@" ;;
*) "$1" ;;
esac
