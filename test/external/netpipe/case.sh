#!/bin/bash
# Usage: case.sh NODES [OPTION]...
# Runs the integrity check of Debian's NetPIPE, under Debian's launcher.
set -euo pipefail
# shellcheck source=test/external/support.bash
. "$(dirname "$0")/../support.bash"

# From 5 bytes to 6 MiB.
readonly LARGEST=$((8 << 20)) SIZES=42

spread_over "$1"
cd "$scratch"
launch_debians 2 "$DEBIAN/bin/NPmpich2" -i -n 3 -u $LARGEST "${@:2}"

! grep -qi 'check failed' output || fail "NetPIPE received wrong data"
passes=$(grep -c 'Integrity check passed' output) || true
((passes >= SIZES)) || fail "$passes of $SIZES sizes passed"
