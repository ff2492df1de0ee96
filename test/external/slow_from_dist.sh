#!/usr/bin/env bash
# Built from the archive of `make dist`, the installation works with every source tree gone.
# time limit: 3600
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/../build/support/common.sh"
# shellcheck source=test/build/support/elsewhere.sh
. "$top/test/build/support/elsewhere.sh"
# shellcheck source=test/build/support/dist.sh
. "$top/test/build/support/dist.sh"
needs_double
enter_mount_namespace

copy_checkout
make_archive
tar -xf "$archive"
rm -rf checkout

# The archive needs no autotools.
mkdir absent
for tool in aclocal autoconf automake autoreconf aclocal-1.16 automake-1.16; do
    ln -s /bin/false "absent/$tool"
done
PATH=$work/absent:$PATH build_and_install "mpi-accel-$version" "$work/prefix"

hide_checkout
works_from "$work/prefix"
