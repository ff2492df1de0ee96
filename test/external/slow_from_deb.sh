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
cp "$top/test/build/detection/by_query.c" .
sed -i /mpi-ext.h/d by_query.c
make_system_private
hide_checkout

export DEBIAN_FRONTEND=noninteractive
apt_get=(apt-get --quiet --yes --no-install-recommends -o Acquire::Retries=3)
"${apt_get[@]}" update || true
"${apt_get[@]}" install mpich libmpich-dev || skip "Debian's MPICH cannot be installed"
"${apt_get[@]}" install "$work"/mpi-accel_*.deb
prints "" dpkg --verify mpi-accel libmpich12

works_from /opt/mpi-accel

mpicc.mpich -o by_query by_query.c
[[ $(ldd by_query) == *libmpich.so.12* && $(ldd by_query) != */opt/* ]] || fail "$(ldd by_query)"
prints "cuda 0, hip 0, ze 0" mpiexec.mpich -n 1 ./by_query
[[ $(realpath "$(command -v mpicc)") != /opt/* ]] || fail "mpicc has been taken over"

prefix=/opt/mpi-accel
select_installation
prints "cuda 1, hip 0, ze 0" mpiexec -n 1 ./by_query
