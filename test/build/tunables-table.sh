#!/bin/bash
# The documented tunables are the declared ones.
set -euo pipefail
cd "$(dirname "$0")/../.."

python3 maint/tunables_table.py --check
declared=$(grep -c 'name *: MPIR_CVAR_' src/mpi/init/cvars.txt)
documented=$(grep -c '^| `MPIR_CVAR_ACCEL_' docs/tunables.md)
echo "$declared declared, $documented documented"
[ "$declared" -eq "$documented" ]
