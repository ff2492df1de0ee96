# shellcheck shell=bash disable=SC2154 # after common.sh
# Making the source archive, in a copy so that nothing is written into the checkout.

copy_checkout() {
    [ -e "$top/.git" ] || skip "needs a git checkout"
    mkdir checkout
    git -C "$top" ls-files -z | tar -C "$top" --null --ignore-failed-read -T - -cf - | tar -C checkout -xf -
    git -C checkout init --quiet
    git -C checkout add --all --force
    (cd "$top" && cp -a Makefile Makefile.in aclocal.m4 build-aux config.status configure "$work/checkout")
    mkdir checkout/build
    ln -s "$TEST_BUILD/download" checkout/build
}

make_archive() {
    make -s -C checkout dist
    # shellcheck disable=SC2034 # for the tests
    archive=$work/checkout/mpi-accel-$version.tar.gz
}
