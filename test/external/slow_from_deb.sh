#!/usr/bin/env bash
# Our package and Debian's MPICH are installed together, in a private view of the system. Both work,
# and a program built with Debian's loads ours only when that is selected.
# time limit: 600
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/../build/support/common.sh"
# shellcheck source=test/build/support/elsewhere.sh
. "$top/test/build/support/elsewhere.sh"
[ -e /etc/debian_version ] || skip "needs Debian"
needs dpkg-shlibdeps patchelf
needs_double
enter_mount_namespace

"$top/packaging/make-deb" "$MPI_PREFIX" "$version" "$work"
make_system_private
hide_checkout

export DEBIAN_FRONTEND=noninteractive
apt_get=(apt-get --quiet --yes --no-install-recommends -o Acquire::Retries=3 -o Dpkg::Use-Pty=0)
"${apt_get[@]}" update || true
"${apt_get[@]}" install mpich libmpich-dev || skip "Debian's MPICH cannot be installed"
"${apt_get[@]}" install "$work"/mpi-accel_*.deb
prints "" dpkg --verify mpi-accel libmpich12

works_from /opt/mpi-accel

mpicc.mpich -o debians -x c - <<'END'
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    MPI_Init(NULL, NULL);
    printf("cuda %d\n", MPIX_Query_cuda_support());
    return MPI_Finalize();
}
END
[[ $(ldd debians) == *libmpich.so.12* && $(ldd debians) != */opt/* ]] || fail "$(ldd debians)"
prints $'cuda 0\ncuda 0' mpiexec.mpich -n 2 ./debians
[[ $(realpath "$(command -v mpicc)") != /opt/* ]] || fail "mpicc has been taken over"

prefix=/opt/mpi-accel
select_installation
prints $'cuda 1\ncuda 1' mpiexec -n 2 ./debians
