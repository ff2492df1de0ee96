# shellcheck shell=bash disable=SC2154 # after common.sh
# For tests of an installation that must do without the checkout.

# Starts the test again where its mounts are its own.
enter_mount_namespace() {
    [ -z "${TEST_OWNS_MOUNTS:-}" ] || return 0
    unshare --mount true || skip "needs root, for a mount namespace"
    cd "$OLDPWD" || exit
    rm -r "$work"
    TEST_OWNS_MOUNTS=1 exec unshare --mount --propagation private bash "$0"
}

# From here on, what dpkg and apt change is kept in memory, and ends with the test.
make_system_private() {
    local directory layer
    mkdir "$work/layers"
    mount -t tmpfs layers "$work/layers"
    trap 'umount --lazy "$work/layers" && rm -rf "$work"' EXIT
    for directory in /etc /opt /usr /var; do
        layer=$work/layers$directory
        mkdir -p "$layer"/{upper,work}
        mount -t overlay overlay -o "lowerdir=$directory,upperdir=$layer/upper,workdir=$layer/work" \
            "$directory" || skip "needs overlayfs"
    done
}

# The CUDA double stays, as the machine's driver would.
hide_checkout() {
    cp -RL "$TEST_BUILD/cuda-double" "$work/driver"
    export LD_LIBRARY_PATH=$work/driver XDG_CACHE_HOME=$work/cache POCL_CACHE_DIR=$work/cache
    mount -t tmpfs hidden "$TEST_BUILD"
    mount -t tmpfs hidden "$top"
}

# The benchmark moves the right bytes with no environment, and the wrappers make a program that runs.
works_from() {
    local device output
    for device in cuda opencl; do
        output=$("$1/bin/mpiexec" -n 2 "$1/bin/accel_bw" -d $device -c -m 64K:1M -x 1 -i 2 -W 4 D D)
        echo "$output"
        [ "$(grep -c ' Pass$' <<<"$output")" = 5 ] || fail "accel_bw did not validate on $device"
    done
    "$1/bin/mpicc" -o found -x c - <<<"$found_c"
    prints "$(printf '2 ranks, some devices\n%.0s' 1 2)" "$1/bin/mpiexec" -n 2 ./found
    [[ $(ldd found) == *"$1/lib/libmpi.so.12"* ]] || fail "the program loads another libmpi"
    grep -q 'Argonne National Laboratory' "$1/share/doc/mpich/COPYRIGHT"
}
found_c=$(<"$top/test/build/found/found.c")

# In a source tree, the usual way. Then the tree is deleted.
build_and_install() {
    local tarball
    tarball=$(sed -n 's/^MPICH_SOURCE = //p' "$top/Makefile")
    (
        cd "$1" || exit
        unset LD_LIBRARY_PATH
        ./configure --quiet --prefix="$2" \
            --with-mpich-source="${tarball:-$TEST_BUILD/download/mpich_4.0.2.orig.tar.xz}"
        make -s -j"$(nproc)"
        make -s install
    )
    rm -rf "$1"
}
