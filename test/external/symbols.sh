#!/bin/bash
# Our three libraries export whatever stock MPICH's and Debian's do, with data of the same size.
set -euo pipefail
# shellcheck source=test/external/support.bash
. "$(dirname "$0")/support.bash"

# A program holds its own copy of the data that it uses, so the size is part of the ABI. The strings
# that describe the build cannot be equal.
exports() {
    readelf --dyn-syms --wide "$1" | awk '$1 ~ /^[0-9]+:$/ && $7 != "UND" && $5 != "LOCAL" {
        print $8, $4, ($4 == "FUNC" || $8 ~ /^MPII_Version_/ ? "" : $3) }' | sort -u
}

compared=0
# compare TITLE DIRECTORY STEM
compare() {
    local language file
    if [ ! -e "$2/$3.so.12" ]; then
        echo "skipped: the comparison with $1, which make check-external provides"
        return
    fi
    for language in '' fort cxx; do
        file=$3$language.so.12
        exports "$2/$file" >"$scratch/theirs"
        exports "$MPI_PREFIX/lib/$file" >"$scratch/ours"
        [ -s "$scratch/theirs" ] || fail "no symbol was read from $file of $1"
        ! comm -23 "$scratch/theirs" "$scratch/ours" | grep . || fail "our $file lacks those"
        echo "$file: all $(wc -l <"$scratch/theirs") symbols of $1"
    done
    compared=$((compared + 1))
}

compare "stock MPICH" "$TEST_BUILD/stock/lib" libmpi
compare "Debian's MPICH" "$DEBIAN_LIB" libmpich
((compared > 0)) || exit 77
