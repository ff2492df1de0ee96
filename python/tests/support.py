"""What the tests share. Every rank runs every test, in the same order."""

import faulthandler
import io
import sys
import unittest

from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size
left, right = (rank - 1) % size, (rank + 1) % size

# In elements of 4 bytes or more: one size for each side of the eager limit.
SMALL, LARGE = 24, 120_000


def main() -> None:
    """A failure on one rank ends the job, since the others would wait for it."""
    faulthandler.dump_traceback_later(100, exit=True)
    report = io.StringIO()
    runner = unittest.TextTestRunner(report, verbosity=2, failfast=True, warnings="error")
    result = unittest.main(testRunner=runner, exit=False).result
    failed = not result.wasSuccessful() or result.testsRun == 0
    if failed or rank == 0:
        print(f"Rank {rank}:\n{report.getvalue()}", file=sys.stderr, flush=True)
    if failed:
        comm.Abort(1)
