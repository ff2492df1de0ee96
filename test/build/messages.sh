#!/bin/bash
# When the build cannot go on, it says why and what to do.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
failed=0

# Usage: fails_saying TEXT COMMAND...
fails_saying() {
    local output
    if output=$("${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
        printf '%s\nshould have failed, saying "%s". It said:\n%s\n' "${*:2}" "$1" "$output"
        failed=1
    fi
}

printf 'ID=fedora\nVERSION_ID=40\n' >"$work/os-release"
elsewhere=(env -u MPICH_SOURCE "OS_RELEASE=$work/os-release" ./bootstrap build)
fails_saying libucx-dev "${elsewhere[@]}"
fails_saying MPICH_SOURCE= "${elsewhere[@]}"
fails_saying Usage ./bootstrap bild

fails_saying "The whole log is $(realpath "$work")/step.log" maint/step Failing "$work/step.log" false

mkdir -p "$work/mpich-4.1/maint"
echo 'm4_define([MPICH_VERSION_m4],[4.1])dnl' >"$work/mpich-4.1/maint/version.m4"
tar -C "$work" -czf "$work/other.tar.gz" mpich-4.1
fails_saying "does not hold MPICH 4.0.2" maint/prepare-mpich "$work/other.tar.gz" "$work/tree"
exit "$failed"
