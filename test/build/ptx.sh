#!/bin/bash
# libmpi carries the packing kernels' PTX, which CUDA 11.0 can read and NVIDIA's assembler accepts.
set -euo pipefail
build=${TEST_BUILD:-$(dirname "$0")/../../build}
ptx=$build/kernels/pack.ptx

fail() {
    echo "FAILED: $1"
    exit 1
}

if [ -f "$ptx" ] && [ ! -s "$ptx" ] && [ "${REQUIRE_ALL:-}" != 1 ]; then
    echo "skipped: there is no PTX, as configure found no clang"
    exit 77
fi

version=$(sed -n 's/^\.version //p' "$ptx")
[[ $version =~ ^([1-6]\.[0-9]+|7\.0)$ ]] || fail "the PTX's version is \"$version\", not 7.0 or older"

# The driver reads up to a NUL.
python3 - "$ptx" "$build/stage/lib/libmpi.so.12" <<'END' || fail "libmpi does not hold $ptx"
import sys
ptx, library = (open(path, "rb").read() for path in sys.argv[1:])
sys.exit(ptx + b"\0" not in library)
END

PATH=${CUDA_HOME:+$CUDA_HOME/bin:}$PATH:/usr/local/cuda/bin
if ! known=$(ptxas --help 2>/dev/null); then
    echo "skipped: assembling the PTX, which needs a CUDA toolkit's ptxas"
    exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for gpu in sm_{75,80,86,87,89,90}; do
    if [[ $known != *"'$gpu'"* ]]; then
        echo "skipped: $gpu, which this ptxas does not know"
        continue
    fi
    ptxas --warning-as-error --gpu-name "$gpu" --output-file "$work/$gpu.cubin" "$ptx"
    for kernel in accel_pack accel_unpack; do
        grep -qaF ".text.$kernel" "$work/$gpu.cubin" || fail "the code for $gpu lacks $kernel"
    done
    echo "assembled for $gpu"
done
