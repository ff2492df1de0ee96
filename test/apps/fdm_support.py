"""Writing models for fdm-seismology, running it, and reading what it leaves."""

import csv
import math
import os
import sys

import support

MODELS = support.BIN.parent / "share/mpi-accel/fdm-seismology"
VARIANTS = ["cpu-marshal", "gpu-marshal", "accel", "datatype", "enqueue"]
READERS = support.BUILD / "fdm-readers"
ROCK = {"vp": 6000, "vs": 3464, "density": 2700}
SEDIMENT = {"vp": 4000, "vs": 2000, "density": 2600}
SOIL = {"vp": 1800, "vs": 500, "density": 1800}
FAULT = {"moment": 1e15, "strike": 30, "dip": 60, "rake": 40}


def use_readers():
    """Starts the test again in the Python that has ObsPy, VTK, NumPy and SciPy."""
    python = READERS / "bin" / "python"
    if not (READERS / "wheels").exists():
        print(f"skipped: ./bootstrap check has not installed {READERS}")
        sys.exit(1 if os.environ.get("REQUIRE_ALL") == "1" else support.EXIT_UNAVAILABLE)
    if not os.path.samefile(sys.prefix, READERS):
        os.execv(python, [python, *sys.argv])


def model_text(sections):
    """`sections` has pairs of a heading and its keys. A tuple is several numbers."""
    lines = []
    for heading, keys in sections:
        lines.append(f"[{heading}]")
        for key, value in keys.items():
            text = " ".join(map(str, value)) if isinstance(value, tuple) else value
            lines.append(f"{key} = {text}")
    return "\n".join(lines) + "\n"


def receivers_at(*positions):
    return [("receiver", {"position": position}) for position in positions]


def write_model(model):
    path = support.new_directory() / "model.ini"
    text = model if isinstance(model, (str, bytes)) else model_text(model)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def launch(model, *arguments, ranks=1, device="opencl", directory=None, settings=None, status=0):
    """Returns the finished process, with the directory of its results."""
    directory = directory or support.new_directory()
    # Ranks that share the cores would each start a thread on every one.
    threads = {"POCL_MAX_PTHREAD_COUNT": 1} if ranks > 1 else {}
    result = support.run_job(
        ranks,
        "fdm-seismology",
        *("-d", device, "-o", directory, *arguments, write_model(model)),
        settings={**threads, **(settings or {})},
        status=status,
    )
    result.directory = directory
    return result


def read_traces(directory):
    with open(directory / "seismograms.csv", newline="") as file:
        names, *rows = csv.reader(file)
    return {name: [float(row[i]) for row in rows] for i, name in enumerate(names)}


def simulate(model, *arguments, **options):
    return read_traces(launch(model, *arguments, **options).directory)


def motion(traces, receiver):
    """The three components, one after another."""
    return [value for component in "NEZ" for value in traces[f"{receiver}.{component}"]]


def misfit(found, expected):
    return math.dist(found, expected) / math.hypot(*expected)


def peaks(traces, parts):
    """The strongest motion in each of some equal parts of the time."""
    channels = [values for name, values in traces.items() if name != "time"]
    size = len(traces["time"]) // parts
    return [
        max(abs(value) for values in channels for value in values[i * size : (i + 1) * size])
        for i in range(parts)
    ]


def small_model(duration=0.42, **output):
    """
    Every feature on 23 x 21 x 17 cells. The sources' cells overlap, and they and the receivers'
    straddle the cuts of most decompositions. The waves reach all absorbing layers.
    """
    tensor = {"mxx": 1e14, "myy": -3e14, "mzz": 2e14, "mxy": 4e14, "mxz": -5e14, "myz": 6e14}
    fault = {"moment": 1e15, "strike": 20, "dip": 50, "rake": 70}
    region = {"x": (0, 1500), "y": (0, 1300), "z": (0, 1300)}
    return [
        ("grid", {"spacing": 100, **region, "absorbing cells": 4}),
        ("time", {"duration": duration, "step": 0.007}),
        ("layer", {"thickness": 430, **SEDIMENT}),
        ("layer", ROCK),
        ("source", {"position": (720, 640, 790), **tensor, "function": "brune", "width": 0.2}),
        ("source", {"position": (810, 590, 130), **fault, "function": "cosine", "width": 0.5}),
        ("source", {"position": (790, 610, 700), **fault, "function": "triangle", "width": 0.5}),
        *receivers_at((730, 655, 810), (0, 0, 0), (1500, 1300, 1300), (333, 1111, 0)),
        ("output", output),
    ]


def changed(model, heading, **keys):
    """The model with other keys in the first section of a kind. None takes a key out."""
    index = next(i for i, (name, _) in enumerate(model) if name == heading)
    merged = {**model[index][1], **{key.replace("_", " "): value for key, value in keys.items()}}
    kept = {key: value for key, value in merged.items() if value is not None}
    return [*model[:index], (heading, kept), *model[index + 1 :]]
