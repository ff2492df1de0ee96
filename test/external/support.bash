# shellcheck shell=bash
# For the tests of other people's programs. test/run sets MPI_PREFIX, MPIEXEC and TEST_BUILD.

readonly EXTERNAL=$TEST_BUILD/external
readonly DEBIAN=$EXTERNAL/debian/usr
readonly DEBIAN_LIB=$DEBIAN/lib/x86_64-linux-gnu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "FAILED: $*"
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# need PATH TITLE
need() {
    [ -e "$1" ] || skip "needs $2, which make check-external fetches"
}

# spread_over one-node|two-nodes
spread_over() {
    [ "$1" = one-node ] || export MPIR_CVAR_NOLOCAL=1 UCX_TLS=tcp,self
}

# launch PREFIX RANKS COMMAND...
# Shows the job's output, keeps it in $scratch/output and returns its status. The test fails unless
# the loader says that each rank started the MPI library of PREFIX, and that no process had another.
launch() {
    local libraries ranks=$2 status=0 library loaded
    libraries=$(realpath "$1/lib")
    rm -f "$scratch"/loader.*
    LD_DEBUG=libs LD_DEBUG_OUTPUT=$scratch/loader "${@:3}" 2>&1 | tee "$scratch/output" ||
        status=${PIPESTATUS[0]}

    local -r started='calling init: .*/libmpi[a-z]*\.so'
    while read -r library; do
        [[ $(realpath "$library") == "$libraries"/* ]] || fail "the job loaded $library"
    done < <(grep -h "$started" "$scratch"/loader.* | sed 's/.*calling init: //' | sort -u)
    loaded=$(grep -l "$started" "$scratch"/loader.* | wc -l) || true
    ((loaded >= ranks)) || fail "only $loaded of $ranks ranks loaded an MPI library"
    return "$status"
}

# launch_debians RANKS PROGRAM [ARGUMENT]...
# Debian's own libraries come after ours, as they would from the system's directories.
launch_debians() {
    need "$DEBIAN/bin/mpiexec.mpich" "Debian's MPICH"
    launch "$MPI_PREFIX" "$1" \
        env LD_LIBRARY_PATH="$MPI_PREFIX/lib:$DEBIAN_LIB${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
        "$DEBIAN/bin/mpiexec.mpich" -n "$@"
}
