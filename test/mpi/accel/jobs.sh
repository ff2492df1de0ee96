# shellcheck shell=bash
# For scripts that start jobs and check what they print.

output=

fail() {
    printf '%s\nFAILED: %s\n' "$output" "$1"
    exit 1
}

# launch RANKS [VAR=VALUE...] PROGRAM CASE: sets $output and $status. A skip ends the script.
launch() {
    local ranks=$1
    shift
    status=0
    output=$(PATH=$TEST_PROGRAMS:$PATH "$MPIEXEC" -n "$ranks" env "$@" 2>&1) || status=$?
    if [ "$status" = 77 ]; then
        echo "$output"
        exit 77
    fi
}

succeed() {
    launch "$@"
    [ "$status" = 0 ] || fail "$* ended with status $status"
}

expect_text() {
    [[ $output == *"$1"* ]] || fail "the output lacks: $1"
}

# expect_lines COUNT REGEX
expect_lines() {
    local found
    found=$(grep -cE -- "$2" <<<"$output") || true
    [ "$found" = "$1" ] || fail "$found lines, not $1, match: $2"
}

# in_namespaces FUNCTION [--inside]: runs it where it may mount, and has System V's IPC to itself.
in_namespaces() {
    local namespaces=(unshare --user --map-root-user --mount --ipc)
    if [ "${2:-}" = --inside ]; then
        "$1"
    elif "${namespaces[@]}" mount -t tmpfs tmpfs /dev/shm; then
        exec "${namespaces[@]}" bash "$0" "$1" --inside
    else
        echo "skipped: needs the right to make namespaces"
        exit 77
    fi
}
