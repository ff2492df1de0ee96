#!/usr/bin/env bash
# A million mixed messages among 8 ranks, with the smallest pool.
# time limit: 1800
exec "$MPIEXEC" -n 8 env MPIR_CVAR_ACCEL_POOL_SIZE=2K MPIR_CVAR_ACCEL_CHUNK_SIZE=1K \
    MPIR_CVAR_ACCEL_EAGER_SIZE=1K TEST_MESSAGES=1000000 "$TEST_PROGRAMS/soak"
