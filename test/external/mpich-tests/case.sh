#!/bin/bash
# Usage: case.sh NAME PROGRAM RANKS SECONDS [KEY=VALUE]...
# Runs an entry of MPICH's test lists. One that known-failures names must fail, on stock MPICH too.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=test/external/support.bash
. "$here/../support.bash"

# More would swamp a small machine.
readonly MOST_RANKS=${TEST_MOST_RANKS:-32}
# Some known failures are hangs.
readonly KNOWN_FAILURE_SECONDS=10

# need_memory GIB
need_memory() {
    awk -v gib="$1" '$1 == "MemAvailable:" { exit $2 < gib * 2 ^ 20 }' /proc/meminfo ||
        skip "needs $1 GiB of free memory"
}

need "$EXTERNAL/mpich-tests/testlist" "MPICH's test programs"
name=$1 program=$EXTERNAL/mpich-tests/$2 ranks=$3 seconds=$4
arguments=() settings=() launcher_options=() verdict=NoErrors
for option in "${@:5}"; do
    case $option in
    arg=*) arguments+=("${option#*=}") ;;
    env=*) settings+=("${option#*=}") ;;
    mem=*) need_memory "${option#*=}" ;;
    mpiexecarg=*) launcher_options+=("${option#*=}") ;;
    resultTest=*) verdict=${option#*=} ;;
    *) fail "$option is not understood" ;;
    esac
done
((ranks <= MOST_RANKS)) || skip "needs $ranks ranks, which TEST_MOST_RANKS=$ranks allows"

says_only_no_errors() {
    [[ $(sed '/FORTRAN STOP/d; /^ *Test Passed *$/d' "$scratch/output") =~ ^\ *No\ [Ee]rrors\ *$ ]]
}

# passes_on PREFIX, by the rules of MPICH's runtests, except that a hang or a crash of the launcher
# is never the failure that a test wants.
passes_on() {
    local status=0
    if [ ! -x "$program" ]; then
        echo "$program was not built"
        return 1
    fi
    launch "$1" "$ranks" env LD_LIBRARY_PATH="$1/lib" "${settings[@]}" \
        timeout --foreground --kill-after=5 "$seconds" \
        "$1/bin/mpiexec" -n "$ranks" "${launcher_options[@]}" "./${program##*/}" "${arguments[@]}" ||
        status=$?
    if ((status == 124 || status == 137)); then
        echo "stopped after $seconds s"
        return 1
    fi
    case $verdict in
    NoErrors) ((status == 0)) && says_only_no_errors ;;
    TestStatusNoErrors) ((status != 0)) && says_only_no_errors ;;
    TestStatus) ((status != 0)) && ! grep -q 'process manager error' "$scratch/output" ;;
    TestErrFatal) ((status != 0)) ;;
    *) fail "resultTest=$verdict is not understood" ;;
    esac
}

# Some programs spawn their neighbours, and some write files beside themselves.
mkdir "$scratch/work"
cd "$scratch/work"
find "${program%/*}" -maxdepth 1 -type f -executable -exec ln -s -t . {} +

cause=$(awk -v name="$name" '/^[^# ]/ { cause = $0 } $1 == name { print cause }' "$here/known-failures")
if [ -z "$cause" ]; then
    passes_on "$MPI_PREFIX" || fail "known-failures does not list it"
    exit
fi

seconds=$KNOWN_FAILURE_SECONDS
! passes_on "$MPI_PREFIX" || fail "it passes, but known-failures lists it"
[ -x "$TEST_BUILD/stock/bin/mpiexec" ] || skip "known failure, with no stock MPICH to compare: $cause"
! passes_on "$TEST_BUILD/stock" || fail "it passes on stock MPICH"
skip "fails on stock MPICH too: $cause"
