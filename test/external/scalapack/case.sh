#!/bin/bash
# Usage: case.sh PROGRAM
# Runs a test of ScaLAPACK, PBLAS or BLACS with Debian's inputs and launcher. These programs end
# with status 0 whatever they find, and each family reports in its own way.
set -euo pipefail
# shellcheck source=test/external/support.bash
. "$(dirname "$0")/../support.bash"

programs=$DEBIAN_LIB/scalapack/mpich-tests
need "$programs" "Debian's ScaLAPACK tests"
cd "$scratch"
find "$programs" -name '*.dat' -exec ln -s -t . {} +

# The ranks of a job can leave the loop in p?lacon at different turns, and then wait for each other.
if [[ $1 == x[sd]llt || $1 == x[sd]lu ]]; then
    sed -i '/Test Cond. Est./s/^T/F/' LLT.dat LU.dat
    echo "skipped: the condition estimates, in which ScaLAPACK deadlocks on Debian's MPICH too"
fi

status=0 expected_status=0
launch_debians 4 "$programs/$1" || status=$?

says() {
    grep -Eq "$1" output || fail "no line matches: $1"
}

never_says() {
    ! grep -E "$1" output || fail "it reports those failures"
}

case $1 in
x?btest)
    says 'DOUBLE COMPLEX AMN TESTS: .* 0 FAILED'
    never_says '[1-9][0-9]* FAILED|^ *FAILED|ERROR'
    # The last test is of MPI_Abort.
    says 'application called MPI_Abort\(MPI_COMM_WORLD, -1\)'
    expected_status=255
    ;;
*tst)
    # The columns count all tests, and those that passed, failed and were skipped.
    says '^ +\| +P[A-Z0-9]+ +[0-9]+ +[1-9][0-9]* +0 +[0-9]+$'
    never_says '^ +\| +P[A-Z0-9]+ +[0-9]+ +[0-9]+ +[1-9][0-9]* +[0-9]+$|\*\*\* ERROR|\*\* FAILED'
    says 'End of Tests'
    ;;
*tim)
    # These only measure.
    says 'End of Tests'
    ;;
x?hseqr)
    says ' PASSED$'
    never_says FAILED
    ;;
x?svd)
    says '^Passed '
    never_says '^Failed '
    says '^End of tests'
    ;;
*)
    says '^ *[1-9][0-9]* tests completed and passed'
    says '^ *0 tests completed and failed'
    never_says '^ *[1-9][0-9]* tests completed and failed'
    ;;
esac
((status == expected_status)) || fail "exit status $status"
