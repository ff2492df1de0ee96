#!/usr/bin/env bash
# The GPU bundle works after a move, without this tree or a network, with the double as its driver.
set -euo pipefail

tree=$(cd "$(dirname "$0")/../.." && pwd)
build=${TEST_BUILD:-$tree/build}

if ! command -v patchelf >/dev/null; then
    echo "skipped: needs patchelf"
    exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$tree/maint/make-gpu-bundle" "$build" "$work/bundle.tar.gz"

bundle="$work/another place/mpi-accel-gpu-bundle"
mkdir "${bundle%/*}" "$work/driver"
tar -C "${bundle%/*}" -xf "$work/bundle.tar.gz"
cp -r "$build"/cuda-double/{libcuda.so.1,libnvidia-ml.so.1,kernels} "$work/driver"
cd "$work"

libraries=$(LD_LIBRARY_PATH=$work/driver find "$bundle/build" -type f ! -name '*.list' \
    -exec ldd {} + | grep '=>')
if grep -vF "=> $bundle/" <<<"$libraries" |
    grep -vE '^\s+lib(c|m|dl|rt|pthread|cuda|nvidia-ml)\.so'; then
    echo "These libraries come from outside the bundle."
    exit 1
fi
ls "$bundle"/licenses/{mpich/COPYRIGHT,librandom123-dev/copyright,SOURCES}

# Namespaces hide the tree and every network device but loopback.
PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2016
isolate=(unshare -rmn sh -c 'ip link set lo up && mount -t tmpfs none "$0" && exec "$@"' "$tree")
if ! "${isolate[@]}" true; then
    echo "skipped: hiding the source tree, which needs user namespaces"
    isolate=()
fi

"${isolate[@]}" env -i PATH="$PATH" LD_LIBRARY_PATH="$work/driver" "$bundle/run" --quick |
    sed 's/^/| /'
grep -q '^== Result: passed' "$bundle/results/report.txt"
grep -q '^pass  mpi/probe/two-nodes' "$bundle/results/report.txt"
grep -q '^pass  mpi/cuda-kinds/one-node' "$bundle/results/report.txt"
grep -q '^pass  mpich/coll/op_coll' "$bundle/results/report.txt"
grep -q '^skip  mpi/intel/opencl_usm' "$bundle/results/report.txt"
grep -q '^The same infections.csv' "$bundle/results/report.txt"
grep -q '^CUDA ran on the test double' "$bundle/results/report.txt"
if [ -d "$build/cuda-ucx" ]; then
    ls "$bundle"/licenses/cuda-ucx/*
    grep -q '^mpi-accel rank 0: gpudirect_send: 9 messages' "$bundle/results/report.txt"
    grep -q '^pass  mpi/probe/gpudirect' "$bundle/results/report.txt"
fi
