#!/usr/bin/env bash
# Runs a test program on two ranks with Intel's CPU runtime as the only OpenCL platform.
# Usage: intel.sh PROGRAM [CASE]... test/run sets MPIEXEC, TEST_BUILD and TEST_PROGRAMS.
set -euo pipefail

vendors=$TEST_BUILD/intel-opencl/vendors

skip() {
    echo "skipped: $1"
    exit 77
}

[ -d "$vendors" ] || skip "needs Intel's OpenCL runtime, which ./bootstrap check installs on x86-64"

export OCL_ICD_VENDORS=$vendors
unset OCL_ICD_FILENAMES ACCEL_OPENCL_PLATFORM

# A runtime that cannot even be loaded is a broken installation, which REQUIRE_ALL=1 must catch.
if libraries=$(ldd "$(cat "$vendors"/*.icd)") && [[ $libraries != *"not found"* ]]; then
    devices=$("$TEST_BUILD/test/bundle/devices")
    [[ $devices != *"OpenCL: none"* ]] || skip "Intel's OpenCL runtime refuses this CPU"
elif [ "${REQUIRE_ALL:-}" = 1 ]; then
    printf '%s\nFAILED: the runtime that %s names cannot be loaded\n' "$libraries" "$vendors"
    exit 1
else
    skip "Intel's OpenCL runtime is installed, but cannot be loaded"
fi

[ "${REQUIRE_ALL:-}" != 1 ] || export REQUIRE_USM=1
exec "$MPIEXEC" -n 2 "$TEST_PROGRAMS/$1" "${@:2}"
