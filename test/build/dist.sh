#!/usr/bin/env bash
# The source archive has every tracked file, what configure needs and MPICH's notice, and no more.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
# shellcheck source=test/build/support/dist.sh
. "$top/test/build/support/dist.sh"

copy_checkout
mkdir checkout/python/mpi_accel/__pycache__ checkout/src/stray
touch checkout/{python/mpi_accel/__pycache__/a.pyc,src/stray/notes,examples/cuda_ring,docs/testing.md~,core}
make_archive

{
    git -C checkout ls-files
    printf '%s\n' COPYRIGHT.mpich Makefile.in aclocal.m4 configure
} | sort >expected
tar -tf "$archive" | sed 's|^[^/]*/||' | grep -Ev '/$|^$|^build-aux/' | sort | diff expected -

tar -xf "$archive"
cd "mpi-accel-$version"
[ ! -e src/stray ] || fail "an untracked directory is there"
cmp COPYRIGHT.mpich "$MPI_PREFIX/share/doc/mpich/COPYRIGHT"
git -C ../checkout ls-files --stage | awk '$1 == 100755 { print $4 }' | xargs -n 1 test -x
ls build-aux/install-sh
