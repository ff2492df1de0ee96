#!/usr/bin/env bash
# What the library prints: bad settings, warnings and fatal errors.
# test/run sets MPIEXEC and TEST_PROGRAMS, and passes the name of a function below.
set -euo pipefail
# shellcheck source=test/mpi/accel/jobs.sh
source "$(dirname "$0")/jobs.sh"

# A message races with the launcher, which ends the job.
readonly ABORT_TRIES=30

# refused NAME RANGE VALUE...
refused() {
    local name=MPIR_CVAR_ACCEL_$1 range=$2 value
    for value in "${@:3}"; do
        launch 1 "$name=$value" variables print_pool_size
        [ "$status" != 0 ] || fail "MPI_Init took $name=$value"
        expect_text "$name"
        expect_text "\"$value\""
        expect_text "$range"
        expect_lines 0 'pool of|Segmentation|signal'
    done
}

# pool_is BYTES VAR=VALUE...
pool_is() {
    succeed 1 "${@:2}" variables print_pool_size
    expect_lines 1 "^pool of $1 bytes$"
}

bad_settings() {
    # The last two are 2^64 + 32M, which wrap to the default.
    refused POOL_SIZE "to 64G" 0 2047 65G -1 many 32MM 1.5G 18446744073743106048 17592186044448M
    refused CHUNK_SIZE "1K to 1G" 0 1023 2G 4295032832 64X
    refused EAGER_SIZE "0 to 1G" -1 1025M K
    refused NUM_STREAMS "1 to 64" 0 65 4294967300 four
    refused IPC_CACHE_ENTRIES "0 to 64K" -1 65537 4294967296 auto
    refused IPC_CACHE_SIZE "0 to 1024G" -1 1025G half
    local switch
    for switch in IPC GPUDIRECT RING MAP REPORT BIND; do
        refused $switch "0 or 1" 2 perhaps
    done
    launch 1 MPICH_GPU_SUPPORT_ENABLED=perhaps variables print_pool_size
    [ "$status" != 0 ] || fail "MPI_Init took MPICH_GPU_SUPPORT_ENABLED=perhaps"
    expect_text 'MPICH_GPU_SUPPORT_ENABLED is "perhaps"; allowed: 0 or 1'
    refused PMI "auto, pmi1, pmix or none" pmi2
    MPIR_CVAR_ACCEL_CHUNK_SIZE=1M refused POOL_SIZE "two chunks" 2047K
}

# The other rank must not be left waiting.
bad_setting_on_one_rank() {
    local try
    for ((try = 0; try < ABORT_TRIES; try++)); do
        launch 1 variables print_pool_size : \
            env MPIR_CVAR_ACCEL_NUM_STREAMS=0 variables print_pool_size
        [ "$status" != 0 ] || fail "a job with one bad rank succeeded"
        expect_text MPIR_CVAR_ACCEL_NUM_STREAMS
    done
}

# A child holds the rank's PMI socket until the launcher has reaped the rank, which else is a race.
# Its output keeps waking the launcher, and stays open until the socket's end has been seen.
status_of_a_failed_rank() {
    # shellcheck disable=SC2016
    launch 1 MPIR_CVAR_ACCEL_NUM_STREAMS=0 bash -c 'variables print_pool_size
        {
            while kill -0 $$ 2>/dev/null; do echo; sleep 0.01; done
            exec {PMI_FD}>&-
            sleep 0.2
        } &
        exit 7'
    [ "$status" = 7 ] || fail "the job's status is $status, not its rank's 7"
    expect_lines 0 signal
}

good_settings() {
    local pool=MPIR_CVAR_ACCEL_POOL_SIZE chunk=MPIR_CVAR_ACCEL_CHUNK_SIZE
    pool_is 2048 $pool=2K
    pool_is 2048 $pool=2048 $chunk=1k
    pool_is 3093 $pool=4000 $chunk=1031
    pool_is 3145728 $pool=3m $chunk=1M
    pool_is 68719476736 $pool=64g $chunk=1G MPIR_CVAR_ACCEL_EAGER_SIZE=1G MPIR_CVAR_ACCEL_NUM_STREAMS=64
    pool_is 33554432 MPIR_CVAR_ACCEL_IPC_CACHE_ENTRIES=64K MPIR_CVAR_ACCEL_IPC_CACHE_SIZE=1024G
    pool_is 33554432 MPIR_CVAR_ACCEL_IPC_CACHE_ENTRIES=0 MPIR_CVAR_ACCEL_IPC_CACHE_SIZE=0
}

# taken_for WRITTEN MEANT
taken_for() {
    succeed 2 "$1=1M" variables print_pool_size
    expect_lines 1 '^mpi-accel'
    expect_lines 1 "^mpi-accel: warning: ${1:0:63} is not .* the nearest is MPIR_CVAR_$2\$"
}

misspelt_settings() {
    taken_for MPIR_CVAR_ACCEL_POOLSIZE ACCEL_POOL_SIZE
    taken_for MPIR_CVAR_ACCEL_CHNUK_SIZE ACCEL_CHUNK_SIZE
    taken_for MPIR_CVAR_ACCEL_IPC_CACHE ACCEL_IPC_CACHE_SIZE
    taken_for MPIR_CVAR_ACCEL_ENABLE_GPU ENABLE_GPU
    taken_for mpir_cvar_accel_pool_size ACCEL_POOL_SIZE
    taken_for MPICH_ACCEL_EAGER ACCEL_EAGER_SIZE
    taken_for "MPIR_CVAR_ACCEL_MAP$(printf 'P%.0s' {1..5000})" '.*'

    succeed 1 variables print_pool_size : env MPIR_CVAR_ACCEL_RNIG=0 variables print_pool_size
    expect_lines 1 'nearest is MPIR_CVAR_ACCEL_RING$'
    # MPICH reads its variables under these names too.
    pool_is 2048 MPICH_ACCEL_POOL_SIZE=2K MPIR_PARAM_ACCEL_IPC=0 MPIR_CVAR_ACCEL_MAP=0
    expect_lines 0 '^mpi-accel'
}

pinning_warning() {
    succeed 2 cuda_resources pinning_fails
    # One for each rank.
    expect_lines 2 '^mpi-accel: warning: .*pin'
}

kernel_warning() {
    local scenario
    for scenario in module_does_not_load module_lacks_a_function on_every_device; do
        succeed 2 without_kernels "$scenario"
        # One for each rank.
        expect_lines 2 '^mpi-accel: warning: .*packing kernels'
    done
}

fatal_error() {
    local try
    for ((try = 0; try < ABORT_TRIES; try++)); do
        launch 2 variables fatal_error
        [ "$status" != 0 ] || fail "the job outlived a fatal error"
        expect_text MPI_Send
        expect_text "past the end"
    done
}

"$1"
