"""Running episim, and reading what it leaves."""

import csv
from dataclasses import dataclass
from pathlib import Path

import support


def ini_value(value):
    if isinstance(value, tuple):
        return "{}-{}".format(*value)
    if isinstance(value, dict):
        return ", ".join(f"{state} {share}" for state, share in value.items())
    return value


def write(name, contents, directory=None):
    path = (directory or support.new_directory()) / name
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return path


def write_scenario(sections):
    """Takes a list of (section, keys). A tuple is a range of days, and a dict the next states."""
    lines = []
    for name, keys in sections:
        lines += [f"[{name}]", *(f"{key} = {ini_value(value)}" for key, value in keys.items())]
    return write("scenario.ini", "\n".join(lines))


@dataclass
class Run:
    directory: Path
    stdout: str
    stderr: str

    def table(self, name):
        with open(self.directory / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    @property
    def curve(self):
        return self.table("curve.csv")

    @property
    def graph(self):
        return self.table("infections.csv")

    @property
    def rows(self):
        """Of those two, without their headers."""
        return [[list(row.values()) for row in table] for table in (self.curve, self.graph)]


def episim(*arguments, ranks=2, device="opencl", directory=None, **options):
    directory = directory or support.new_directory()
    result = support.run_job(ranks, "episim", "-o", directory, "-d", device, *arguments, **options)
    return Run(directory, result.stdout, result.stderr)
