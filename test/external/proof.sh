#!/bin/bash
# The other tests here would notice if Debian's library ran in place of ours, or none at all.
set -euo pipefail
# shellcheck source=test/external/support.bash
. "$(dirname "$0")/support.bash"

need "$DEBIAN/bin/NPmpich2" "Debian's NetPIPE"
cd "$scratch"

# refused MESSAGE COMMAND...
refused() {
    ! (launch "$MPI_PREFIX" 2 "${@:2}") >verdict || fail "this was accepted: ${*:2}"
    grep "^FAILED: $1" verdict || fail "the reason is not: $1"
}

refused "the job loaded $DEBIAN_LIB/libmpich.so.12" env LD_LIBRARY_PATH="$DEBIAN_LIB" \
    "$DEBIAN/bin/mpiexec.mpich" -n 2 "$DEBIAN/bin/NPmpich2" -i -n 1 -u 8
refused "only 0 of 2 ranks" "$MPIEXEC" -n 2 true
