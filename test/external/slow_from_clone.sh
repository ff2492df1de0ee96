#!/usr/bin/env bash
# Built from a clone of the last commit, the installation works with every source tree gone.
# time limit: 3600
# shellcheck source=test/build/support/common.sh
. "$(dirname "$0")/../build/support/common.sh"
# shellcheck source=test/build/support/elsewhere.sh
. "$top/test/build/support/elsewhere.sh"
[ -e "$top/.git" ] || skip "needs a git checkout"
needs_double
enter_mount_namespace

git clone --quiet "$top" clone
clone/autogen.sh
build_and_install clone "$work/prefix"

hide_checkout
works_from "$work/prefix"
