"""What the applications' tests share. test/run sets the environment that they read."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["TEST_BUILD"])
BIN = Path(os.environ["MPI_PREFIX"]) / "bin"
MPIEXEC = os.environ["MPIEXEC"]
ROOT = Path(__file__).resolve().parents[2]

JOB_SECONDS = 100
EXIT_UNAVAILABLE = 77
TWO_NODES = {"MPIR_CVAR_NOLOCAL": 1, "UCX_TLS": "tcp,self"}

_scratch = tempfile.TemporaryDirectory()


def new_directory():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def require(condition, why):
    """For what ./bootstrap check installs."""
    if not condition:
        assert os.environ.get("REQUIRE_ALL") != "1", why
        raise unittest.SkipTest(why)


def run(command, settings=None, status=0, **options):
    """A status of None stands for any failure."""
    environment = {**os.environ, **(settings or {})}
    result = subprocess.run(
        [str(word) for word in command],
        env={name: str(value) for name, value in environment.items()},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=JOB_SECONDS,
        **{"input": "", **options},
    )
    if status != EXIT_UNAVAILABLE:
        require(result.returncode != EXIT_UNAVAILABLE, result.stderr.split("\n")[0])
    is_as_expected = result.returncode != 0 if status is None else result.returncode == status
    assert is_as_expected, f"{command}: status {result.returncode}\n{result.stdout}{result.stderr}"
    return result


def run_job(ranks, program, *arguments, **options):
    """`program` is one of the installation's; the options are run()'s."""
    return run([MPIEXEC, "-n", ranks, BIN / program, *arguments], **options)


def main():
    result = unittest.main(exit=False, verbosity=2).result
    for _, why in result.skipped:
        print(f"skipped: {why}")
    sys.exit(
        1 if not result.wasSuccessful() else 0 if result.testsRun > len(result.skipped) else 77
    )
