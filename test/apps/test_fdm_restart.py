#!/usr/bin/env python3
"""Checkpoints: going on from them, their format, and what is refused."""

import functools
import os
import shutil
import signal
import struct
import subprocess
import time
import unittest

import support
from fdm_support import changed, launch, read_traces, small_model, write_model

MODEL = small_model(**{"snapshot interval": 0.14})
HEADER = struct.Struct("<16s9Q")
MASK = 2**64 - 1
ASPECTS = "e2e489f890391a7b 39fa4156381636e7 e1c308b9f84efbab a298a6839ace5a86 4bfb627069ac95b4"


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@functools.cache
def unbroken(device):
    return contents(launch(MODEL, "--checkpoint", 1000, device=device).directory)


@functools.cache
def stopped():
    return launch(MODEL, "--stop-at", 25, device="cuda").directory


def copy_of_stopped():
    return shutil.copytree(stopped(), support.new_directory(), dirs_exist_ok=True)


def digest(data):
    """As the manual gives it."""
    total = 0
    for index, (word,) in enumerate(struct.iter_unpack("<I", data)):
        bits = word + (index + 1) * 0x9E3779B97F4A7C15 & MASK
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
        total += bits ^ bits >> 31
    return total & MASK


class GoingOn(unittest.TestCase):
    def assert_unbroken(self, directory, device):
        found, expected = contents(directory), unbroken(device)
        self.assertEqual(sorted(found), sorted(expected))
        self.assertEqual([name for name in found if found[name] != expected[name]], [])

    def test_on_other_ranks_with_another_variant(self):
        for device in ("cuda", "opencl"):
            first = ("--stop-at", 25, "--decomposition", "2x1x2")
            directory = launch(MODEL, *first, ranks=4, device=device).directory
            self.assertEqual(len(read_traces(directory)["time"]), 26)
            second = ("--restart", "--checkpoint", 7, "--variant", "enqueue")
            result = launch(MODEL, *second, ranks=3, device=device, directory=directory)
            self.assertIn("Restarting from step 25", result.stdout)
            self.assert_unbroken(directory, device)

    def test_a_finished_run_can_be_made_longer(self):
        short = changed(MODEL, "time", duration=0.2)
        directory = launch(short, "--checkpoint", 1000, device="cuda").directory
        launch(MODEL, "--restart", "--checkpoint", 1000, device="cuda", directory=directory)
        self.assert_unbroken(directory, "cuda")

    def kill_while_writing(self, process, directory):
        whole, partial = directory / "checkpoint", directory / "checkpoint.partial"
        deadline = time.monotonic() + support.JOB_SECONDS
        while process.returncode is None and time.monotonic() < deadline:
            process.send_signal(signal.SIGSTOP)
            if not os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]):
                break
            if whole.exists() and partial.exists():
                if 0 < partial.stat().st_size < whole.stat().st_size:
                    process.kill()
                    return True
            process.send_signal(signal.SIGCONT)
            time.sleep(0.0002)
        return False

    def test_a_kill_during_a_write_leaves_the_last_checkpoint_whole(self):
        unbroken("cuda")  # which skips the test if there is no such device
        for _ in range(10):
            directory = support.new_directory()
            command = [support.BIN / "fdm-seismology", "-d", "cuda", "--checkpoint", "1"]
            command += ["-o", directory, write_model(MODEL)]
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                was_killed = self.kill_while_writing(process, directory)
                process.kill()
            if was_killed:
                break
        self.assertTrue(was_killed, "no run was caught writing")
        launch(MODEL, "--restart", "--checkpoint", 99, ranks=2, device="cuda", directory=directory)
        self.assert_unbroken(directory, "cuda")

    def test_a_failed_write_is_said_once_and_leaves_the_last_checkpoint_whole(self):
        directory = copy_of_stopped()
        before = contents(directory)
        (directory / "checkpoint.partial").symlink_to(directory / "missing" / "file")
        options = {"ranks": 2, "device": "cuda", "directory": directory, "status": 1}
        result = launch(MODEL, "--restart", "--checkpoint", 30, **options)
        self.assertEqual(result.stderr.count(f"cannot write {directory}/checkpoint"), 1)
        self.assertEqual(contents(directory), before)


class Format(unittest.TestCase):
    def test_it_is_as_the_manual_says(self):
        data = (stopped() / "checkpoint").read_bytes()
        magic, version, step, *aspects, of_body, of_header = HEADER.unpack_from(data)
        self.assertEqual((magic, version, step), (b"fdm-seismology\r\n", 1, 25))
        self.assertEqual(of_header, digest(data[: HEADER.size - 8]))
        self.assertEqual(of_body, digest(data[HEADER.size :]))
        # If these change, no earlier checkpoint opens.
        self.assertEqual(" ".join(f"{aspect:016x}" for aspect in aspects), ASPECTS)

        floats = memoryview(data[HEADER.size :]).cast("f")
        x, y, z = 23, 21, 17
        in_layers = 8 * y * z + 8 * x * z + 4 * x * y
        self.assertEqual(len(floats), 9 * x * y * z + 6 * in_layers + 26 * 12)
        traces = read_traces(stopped())
        self.assertAlmostEqual(floats[-12] / traces["R1.N"][-1], 1, places=7)
        # R2 is at the surface's node (4, 4), where vx is between the values along X.
        weights = [3 / 256, -25 / 256, 150 / 256, 150 / 256, -25 / 256, 3 / 256]
        vx = sum(weight * floats[4 * x + 1 + i] for i, weight in enumerate(weights))
        self.assertAlmostEqual(vx / traces["R2.N"][-1], 1, places=4)


class Refusals(unittest.TestCase):
    def check(self, cause, damage=lambda data: data, model=MODEL, ranks=1):
        with self.subTest(cause):
            directory = copy_of_stopped()
            path = directory / "checkpoint"
            path.write_bytes(damage(path.read_bytes()))
            before = contents(directory)
            options = {"ranks": ranks, "device": "cuda", "directory": directory, "status": 1}
            result = launch(model, "--restart", **options)
            self.assertEqual(result.stderr.count(f"cannot restart from {path}: "), 1)
            self.assertIn(cause, result.stderr)
            self.assertEqual(contents(directory), before)

    def test_damage(self):
        def flip(at):
            return lambda data: data[:at] + bytes([data[at] ^ 2]) + data[at:][1:]

        def swap_planes(data):
            a, b, c = (HEADER.size + 4 * 23 * 21 * plane for plane in (7, 8, 9))
            return data[:a] + data[b:c] + data[a:b] + data[c:]

        self.check("it is not a checkpoint", lambda data: b"")
        self.check("it has format 3", flip(16))
        self.check("cut short, within its header", lambda data: data[:40])
        self.check("its header is damaged", flip(24))
        self.check("it is cut short", lambda data: data[:-1], ranks=2)
        self.check("it is too long", lambda data: data + b"\0")
        for at in (1000, -5000, -1):  # a field, an absorbing layer and a sample
            self.check("its data are damaged", flip(at), ranks=2)
        self.check("its data are damaged", swap_planes)

    def test_another_model(self):
        self.check("another grid", model=changed(MODEL, "grid", x=(-100, 1500)))
        self.check("another time step", model=changed(MODEL, "time", step=0.006))
        self.check("other layers", model=changed(MODEL, "layer", vs=2001))
        self.check("other sources", model=changed(MODEL, "source", mxy=4.001e14))
        self.check("other receivers", model=changed(MODEL, "receiver", position=(1, 2, 3)))
        self.check("the model ends at step 10", model=changed(MODEL, "time", duration=0.07))


if __name__ == "__main__":
    support.main()
