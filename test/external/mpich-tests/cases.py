#!/usr/bin/env python3
"""Prints every entry of MPICH's test lists, in the form that test/run reads. None is quick."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

# The suffix of each list, and what it adds to the names of its entries.
LISTS = {"": "", ".dtp": "/dtp", ".cvar": "/cvar"}
DEFAULT_RANKS = "2"
DEFAULT_SECONDS = 180
# MPICH's limits assume a core for each rank.
SLOWDOWN = 3
# Time for case.sh to judge a job that ran into its limit.
MARGIN_SECONDS = 30
# Keys that choose among entries. All are run here, those marked as expected failures too.
SELECTORS = {"strict", "mpix", "mpiversion", "xfail", "lock"}
# This program passes if the launcher stops it.
LAUNCHERS_LIMIT = "init/timeout"


def entries(directory: Path) -> Iterator[tuple[Path, str, list[str]]]:
    """Each program, with the label of its list and the rest of its line."""
    for suffix, label in LISTS.items():
        path = directory / f"testlist{suffix}"
        if suffix and not path.exists():
            continue
        for line in path.read_text().splitlines():
            words = line.partition("#")[0].split()
            if not words:
                continue
            if (directory / words[0]).is_dir():
                yield from entries(directory / words[0])
            else:
                yield directory / words[0], label, words[1:]


def cases(suite: Path) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for path, label, words in entries(suite):
        program = os.path.relpath(path, suite)
        ranks = words[0] if words else DEFAULT_RANKS
        name = f"{program}-{ranks}{label}"
        seen[name] += 1
        if label or seen[name] > 1:
            name += f"/{seen[name]}"

        seconds, options = DEFAULT_SECONDS, []
        for word in words[1:]:
            key, is_option, value = word.partition("=")
            if key == "timeLimit":
                seconds = max(seconds, int(value))
                if program == LAUNCHERS_LIMIT:
                    options.append(f"env=MPIEXEC_TIMEOUT={value}")
            elif is_option and key not in SELECTORS:
                options.append(word)
        seconds *= SLOWDOWN
        limit = seconds + MARGIN_SECONDS
        yield " ".join([name, str(limit), name, program, ranks, str(seconds), *options])


if __name__ == "__main__" and "--all" in sys.argv:
    built = Path(os.environ["TEST_BUILD"], "external/mpich-tests")
    print("\n".join(cases(built)) if (built / "testlist").exists() else "all 10")
