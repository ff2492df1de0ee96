#!/usr/bin/env bash
# The Debian package installs, works without the checkout, takes nothing over, and goes cleanly.
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/support/common.sh"
# shellcheck source=test/build/support/elsewhere.sh
. "$top/test/build/support/elsewhere.sh"
[ -e /etc/debian_version ] || skip "needs Debian"
needs dpkg-shlibdeps patchelf
needs_double
enter_mount_namespace

make -s -C "$top" deb DEB_DIRECTORY="$work"
package=$(echo "$work/mpi-accel_${version}_"*.deb)

depends=$(dpkg-deb --field "$package" Depends)
echo "$depends"
for name in libc6 libucx0 libhwloc15 libgfortran5 libjansson4 python3; do
    grep -qw $name <<<"$depends" || fail "it does not depend on $name"
done
[[ $depends != *mpi* ]] || fail "it depends on an MPI"
prints $'./\n./control\n./md5sums' tar -t -f <(dpkg-deb --ctrl-tarfile "$package")

configured=$(sed -n 's/^prefix = //p' "$top/Makefile")
make_system_private
hide_checkout
ldconfig
ldconfig -p >libraries.before
dpkg --install --no-triggers "$package"
ldconfig
ldconfig -p | diff libraries.before - || fail "it changes the system's libraries"
prints "" dpkg --verify mpi-accel

dpkg-deb --contents "$package" | awk '!/^d/ { print substr($6, 2) }' >files
finds_nothing "those files could be another package's" -Ev \
    '^/opt/mpi-accel/|^/usr/share/(doc|lintian/overrides|modules/modulefiles)/mpi-accel(/|$)' files
# Compiled files keep the names of their sources, and the options that MPICH was configured with.
finds_nothing "those files name the checkout" -rIlF "$top/" /opt/mpi-accel
readelf -d /opt/mpi-accel/{bin/{mpivars,accel_bw},lib/*.so} | grep PATH >run-paths
finds_nothing "a run path is absolute" -v '\[.ORIGIN[/.a-z]*]$' run-paths
[ "$configured" = /opt/mpi-accel ] ||
    finds_nothing "the launcher reads the build's settings" -lF "$configured/etc/" /opt/mpi-accel/bin/mpiexec
grep -q 'Argonne National Laboratory' /usr/share/doc/mpi-accel/copyright

works_from /opt/mpi-accel
if [ -r /usr/share/modules/init/bash ]; then
    prints /opt/mpi-accel/bin/mpicc env -u MODULEPATH bash -c \
        '. /usr/share/modules/init/bash; module load mpi-accel; command -v mpicc'
fi

dpkg --purge --no-triggers mpi-accel
[ ! -e /opt/mpi-accel ] || fail "purging leaves $(find /opt/mpi-accel)"
