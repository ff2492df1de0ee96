#!/usr/bin/env python3
"""The model file and the command line, and what happens to earlier results."""

import re
import subprocess
import time
import unittest
from xml.etree import ElementTree

import support
from fdm_support import (
    MODELS,
    ROCK,
    changed,
    launch,
    model_text,
    read_traces,
    small_model,
    write_model,
)

MODEL = small_model(duration=0.1)


def results_of(model):
    return (launch(model, device="cuda").directory / "seismograms.csv").read_bytes()


def line_of(model, start):
    lines = model_text(model).split("\n")
    return next(number for number, line in enumerate(lines, 1) if line.startswith(start))


class Models(unittest.TestCase):
    def test_the_example_runs_with_no_arguments_and_again(self):
        directory = support.new_directory()
        result = support.run_job(2, "fdm-seismology", "-d", "opencl", cwd=directory)
        self.assertEqual(result.stderr, "")
        traces = read_traces(directory / "fdm-example")
        self.assertEqual(len(traces), 1 + 3 * 4)
        self.assertTrue(all(1e-5 < max(map(abs, traces[f"A{n}.Z"])) < 1 for n in range(1, 5)))
        support.run_job(2, "fdm-seismology", "-d", "opencl", "--stop-at", 1, cwd=directory)

        printed = support.run_job(2, "fdm-seismology", "--example").stdout
        self.assertEqual(printed, (MODELS / "example.ini").read_text())

    def test_loh1_is_sound_and_fine_enough(self):
        result = support.run_job(1, "fdm-seismology", "--check", MODELS / "loh1.ini")
        self.assertEqual(result.stderr, "")
        self.assertIn("Layers: 2; sources: 1; receivers: 10", result.stdout)
        self.assertNotIn("friction", result.stdout)

    def test_line_ends_a_mark_case_and_comments_change_nothing(self):
        lines = model_text(MODEL).upper().split("\n")
        typed = "\ufeff# a model\r\n" + "".join(f"  {line}\t; a note\r\n\r\n" for line in lines)
        self.assertEqual(results_of(typed), results_of(MODEL))

    def test_each_doubt_gets_one_warning(self):
        sound = changed(MODEL, "grid", absorbing_cells=None)
        self.assertEqual(launch(sound, "--check", ranks=2).stderr, "")
        for model, key, cause in (
            (changed(sound, "source", width=0.1), "spacing", "only 2.8 points .* at 6.9 Hz"),
            (MODEL, "absorbing cells", "with fewer than 12 absorbing cells"),
            (changed(sound, "layer", thickness=1), "thickness", "thickness is in m"),
            (changed(sound, "source", start=2), "start", "this source starts after the run ends"),
        ):
            warning = launch(model, "--check", ranks=2).stderr
            self.assertEqual(len(warning.splitlines()), 1, warning)
            self.assertRegex(warning, rf"model.ini:{line_of(model, key)}: warning: {cause}")

    def test_the_plot_has_the_traces_and_the_title_as_text(self):
        title = '<script>&"Zürich"'
        directory = launch([("model", {"title": title}), *MODEL], device="cuda").directory
        plot = ElementTree.parse(directory / "seismograms.svg")
        texts = [element.text for element in plot.iterfind(".//{*}text")]
        self.assertIn(f"{title}: R1 at (730, 655, 810) m", texts)
        lines = [line.get("points").split() for line in plot.iterfind(".//{*}polyline")]
        self.assertEqual(sum(len(points) == 16 for points in lines), 3 * 4)


class Refusals(unittest.TestCase):
    def check(self, model, key, cause):
        with self.subTest(cause):
            directory = support.new_directory() / "results"
            error = launch(model, ranks=2, directory=directory, status=2).stderr
            self.assertEqual(len(error.splitlines()), 1, error)
            self.assertRegex(error, rf"model.ini:{line_of(model, key)}: .*{cause}")
            self.assertFalse(directory.exists())

    def test_an_unstable_step(self):
        # 6 / (7 sqrt(3)) x 100 m / 6000 m/s
        self.check(changed(MODEL, "time", step=0.00825), "step", "unstable.*limit is 0.008247 s")

    def test_a_contrast_of_density_lowers_the_limit_to_one_that_holds(self):
        light = changed(MODEL, "layer", **{**ROCK, "density": 1}, thickness=100)
        error = launch(changed(light, "time", step=0.0082), status=2).stderr
        limit = float(re.search(r"the limit is (\S+) s", error)[1])
        self.assertLess(limit, 0.005)
        directory = launch(changed(light, "time", step=limit, duration=4)).directory
        trace = list(map(abs, read_traces(directory)["R1.Z"]))
        self.assertLess(max(trace[-100:]), max(trace[:-100]) / 2)

    def test_impossible_materials(self):
        self.check(changed(MODEL, "layer", vs=3500), "vs", "impossible.*below 3464.1 m/s")
        self.check(changed(MODEL, "layer", vs=0), "vs", "fluids are not supported")
        self.check(changed(MODEL, "layer", density=-1), "density", "from 1 to 100000")
        self.check(changed(MODEL, "layer", vp="nan"), "vp", "must be a number")
        self.check(changed(MODEL, "layer", thickness=None), "[layer]", "needs 'thickness'")

    def test_grids(self):
        self.check(changed(MODEL, "grid", z=(100, 1300)), "z", "must start at 0")
        self.check(changed(MODEL, "grid", y=(1300, 0)), "y", "a lower and a higher")
        self.check(changed(MODEL, "grid", spacing=0.001), "x", "must span 8 to 30000")
        self.check(changed(MODEL, "time", duration=1e8), "duration", "the limit with 4 receivers")
        self.check([("model", {"format": 2}), *MODEL], "format", "needs a later release")

    def test_sources_and_receivers(self):
        self.check(changed(MODEL, "source", position=(0, 0, -1)), "position", "z = -1 m, outside")
        self.check(changed(MODEL, "source", position="1,200 700"), "position", "comma within")
        self.check(changed(MODEL, "source", moment=1e15), "[source]", "either a tensor")
        self.check(changed(MODEL, "source", function="sine"), "function", "one of gaussian")
        line = changed(MODEL, "receiver", offset=(100, 0, 0), count=9)
        self.check(line, "count", "R9 is at x = 1530 m, outside the grid's 0 to 1500 m")
        for name, cause in (("../up", "cannot name"), ("=A1", "cannot name"), ("r1", "already")):
            heading = f"receiver {name}"
            self.check([*MODEL, (heading, {"position": (0, 0, 0)})], f"[{heading}]", cause)

    def test_a_grid_that_no_device_holds(self):
        vast = changed(MODEL, "grid", **dict.fromkeys("xyz", (0, 3e6)))
        error = launch(vast, ranks=2, status=1).stderr
        self.assertEqual(len(re.findall(r"cells needs .* GB, and .* allows", error)), 1)

    def test_options(self):
        for arguments, cause in (
            (("--variant", "fast"), "only cpu-marshal, gpu-marshal, accel, datatype, enqueue"),
            (("--decomposition", "1x2"), "such as 1x2x4"),
            (("--decomposition", "2x2x1"), "needs 4 ranks, and there are 3"),
            (("--decomposition", "1x1x3"), "takes at most 11x10x2"),
            (("--lanes", "3"), "a power of 2"),
        ):
            self.assertEqual(launch(MODEL, *arguments, ranks=3, status=2).stderr.count(cause), 1)


class EarlierResults(unittest.TestCase):
    def test_they_are_replaced_only_on_request(self):
        directory = support.new_directory() / "a b:c"
        options = {"device": "cuda", "directory": directory}
        self.assertIn("no checkpoint", launch(MODEL, "--restart", status=1, **options).stderr)
        launch(MODEL, **options)
        self.assertIn("holds results", launch(MODEL, status=1, **options).stderr)
        self.assertEqual(len(read_traces(directory)["time"]), 16)

        launch(MODEL, "--overwrite", "--stop-at", 5, **options)
        self.assertIn("holds a checkpoint", launch(MODEL, status=1, **options).stderr)
        self.assertEqual(len(read_traces(directory)["time"]), 6)

    def test_overwriting_removes_all_of_them_and_nothing_else(self):
        first = small_model(0.1, **{"snapshot interval": 0.03})
        directory = launch(first, "--checkpoint", 5, device="cuda").directory
        own = {"notes.txt", "OBSERVED.Z.sac", "snapshot-best.vti"}
        for name in own:
            (directory / name).write_text("mine")

        second = [*MODEL[:7], ("receiver B", {"position": (0, 0, 0)})]
        launch(second, "--overwrite", device="cuda", directory=directory)
        new = {"seismograms.csv", "seismograms.svg", *(f"B.{axis}.sac" for axis in "NEZ")}
        self.assertEqual({path.name for path in directory.iterdir()}, own | new)

    def test_a_restart_does_not_shorten_them(self):
        options = {"device": "cuda", "directory": support.new_directory()}
        launch(MODEL, "--stop-at", 5, **options)
        launch(MODEL, "--restart", **options)
        error = launch(MODEL, "--restart", "--stop-at", 14, status=1, **options).stderr
        self.assertIn("up to step 15, and this run would cut them at 14", error)
        self.assertEqual(len(read_traces(options["directory"])["time"]), 16)
        launch(MODEL, "--restart", **options)

    def test_a_run_keeps_others_out_of_its_directory(self):
        directory = support.new_directory()
        endless = write_model(small_model(duration=1000))
        command = [support.BIN / "fdm-seismology", "-d", "cuda", "--checkpoint", "1", endless]
        with subprocess.Popen([*command, "-o", directory], stdout=subprocess.DEVNULL) as first:
            try:
                while not (directory / "checkpoint").exists() and first.poll() is None:
                    time.sleep(0.01)
                second = launch(MODEL, "--overwrite", device="cuda", directory=directory, status=1)
                self.assertIn("another run is writing", second.stderr)
                self.assertIsNone(first.poll())
            finally:
                first.kill()
        launch(MODEL, "--overwrite", device="cuda", directory=directory)

    def test_a_directory_that_cannot_be_made_is_found_before_the_run(self):
        blocked = support.new_directory() / "file"
        blocked.write_text("mine")
        result = launch(MODEL, ranks=2, device="cuda", directory=blocked, status=1)
        self.assertEqual(result.stderr.count("Not a directory"), 1)
        self.assertNotIn("Step", result.stdout)
        self.assertEqual(blocked.read_text(), "mine")


if __name__ == "__main__":
    support.main()
