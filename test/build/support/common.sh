# shellcheck shell=bash
# What the tests of installations share. It leaves them in an empty directory, $work.
set -euo pipefail

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
# shellcheck disable=SC2034 # for the tests
version=$(sed -n 's/^PACKAGE_VERSION = //p' "$top/Makefile")

fail() {
    echo "FAILED: $1" >&2
    exit 1
}

skip() {
    echo "skipped: $1"
    exit 77
}

# For what ./bootstrap check installs.
missing() {
    [ "${REQUIRE_ALL:-}" != 1 ] || fail "$1"
    skip "$1"
}

needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || missing "needs $program"
    done
}

needs_double() {
    [ -n "${CUDA_DOUBLE_DIR:-}" ] || skip "needs the CUDA double"
    # shellcheck disable=SC2034 # for the tests
    cuda_cflags=-I$top/test/cuda-double/runtime/include cuda_libs="-L$CUDA_DOUBLE_DIR -lcudart -lcuda"
}

needs_python() {
    python=$TEST_BUILD/python/bin/python
    [ -x "$python" ] || missing "needs mpi4py and PyOpenCL in build/python"
}

# prints EXPECTED COMMAND...: it succeeds and prints those lines, in any order.
prints() {
    local output
    echo "${*:2}"
    output=$("${@:2}" | LC_ALL=C sort) || fail "${*:2} failed, after printing: $output"
    [ "$output" = "$(LC_ALL=C sort <<<"$1")" ] || fail "expected"$'\n'"$1"$'\n'"but got"$'\n'"$output"
}

# finds_nothing PROBLEM GREP_ARGUMENT...: unlike "! grep", it fails if grep does.
finds_nothing() {
    local status=0
    grep "${@:2}" || status=$?
    ((status == 1)) || fail "$1"
}

# refuses MESSAGE COMMAND...
refuses() {
    local output
    ! output=$("${@:2}" 2>&1) || fail "${*:2} succeeded"
    [[ $output == *"$1"* ]] || fail "${*:2} did not say \"$1\", but: $output"
}

# Makes $prefix. The stage itself names the configured prefix, which may be empty or out of date.
install_privately() {
    needs patchelf
    prefix=$work/prefix
    "$top/packaging/install-stage" install "$MPI_PREFIX" "$prefix"
    "$top/packaging/relocate.py" "$prefix" "$prefix"
}

select_installation() {
    # shellcheck source=/dev/null
    . "$prefix/share/mpi-accel/env.sh"
}
