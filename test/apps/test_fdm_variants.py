#!/usr/bin/env python3
"""Every variant and decomposition gives the bits that one rank gives."""

import functools
import math
import re
import unittest

import support
from fdm_support import VARIANTS, changed, launch, read_traces, small_model

MODEL = small_model(**{"snapshot interval": 0.21, "snapshot stride": 2})
# Blocks of this one have cells between their borders along X, and layers at only one end.
LONG_MODEL = changed(MODEL, "grid", x=(-2400, 4100))


def files_of(model, *arguments, **options):
    """The checkpoint has every field, so a difference shows even where no receiver is."""
    directory = launch(model, "--checkpoint", 1000, *arguments, **options).directory
    traces = read_traces(directory)
    assert all(any(values) for values in traces.values()), "the waves have not arrived"
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@functools.cache
def files_of_one_rank(device, is_long):
    return files_of(LONG_MODEL if is_long else MODEL, device=device)


class SameBits(unittest.TestCase):
    def check(self, device, variant, shape, *arguments, is_long=False, settings=None):
        """`shape` has the ranks along each axis, or is their number."""
        with self.subTest(device=device, variant=variant, shape=shape, settings=settings):
            if not isinstance(shape, int):
                arguments += ("--decomposition", "x".join(map(str, shape)))
            found = files_of(
                LONG_MODEL if is_long else MODEL,
                *("--variant", variant, *arguments),
                ranks=shape if isinstance(shape, int) else math.prod(shape),
                device=device,
                settings=settings,
            )
            expected = files_of_one_rank(device, is_long)
            self.assertEqual(found.keys(), expected.keys())
            self.assertEqual([name for name in found if found[name] != expected[name]], [])


class Variants(SameBits):
    def test_each_on_cuda(self):
        for variant in VARIANTS:
            self.check("cuda", variant, (2, 2, 2))

    def test_each_on_opencl(self):
        shapes = [(1, 2, 2), (2, 1, 2), (2, 2, 1), (3, 1, 1), (1, 2, 2)]
        for variant, shape in zip(VARIANTS, shapes, strict=True):
            self.check("opencl", variant, shape)

    def test_an_interior_along_x_between_nodes(self):
        self.check("opencl", "enqueue", (2, 1, 1), is_long=True, settings=support.TWO_NODES)

    def test_the_interior_reads_no_ghost_cell(self):
        """On so slow a link, the interior's kernel is over before the halo arrives."""
        slow = {**support.TWO_NODES, "CUDA_DOUBLE_LINK_MBPS": 5}
        self.check("cuda", "enqueue", (1, 2, 1), settings=slow)

    def test_blocks_as_thin_as_the_halo(self):
        self.check("cuda", "enqueue", (1, 7, 1))


class Reports(unittest.TestCase):
    def seconds_of(self, variant):
        printed = launch(small_model(), "--variant", variant, ranks=2).stdout
        self.assertRegex(printed, r"Step 60 of 60")
        self.assertRegex(printed, r"Speed: [\d.]+ million cell updates a second, [\d.]+ of the")
        # 27 floats for each of 23 x 21 x 17 cells, and 12 for each time that it is in a layer.
        layers = 8 / 23 + 8 / 21 + 4 / 17
        traffic = float(re.search(r"([\d.]+) bytes for each update", printed)[1])
        self.assertAlmostEqual(traffic, 4 * (27 + 12 * layers), delta=0.2)
        rows = re.findall(r"^(\S.*?) +([\d.]+) +[\d.]+ +[\d.]+%$", printed, re.MULTILINE)
        return {name: float(seconds) for name, seconds in rows}

    def test_each_variant_spends_time_only_in_its_own_phases(self):
        marshalling, copies = "data marshalling", "host-device copies"
        unused = {"gpu-marshal": [], "accel": [copies], "enqueue": [marshalling, copies]}
        for variant, expected in unused.items():
            seconds = self.seconds_of(variant)
            self.assertEqual(len(seconds), 8)
            phases = ["velocity computation", "stress computation", marshalling, copies]
            self.assertEqual([name for name in phases if seconds[name] == 0], expected)

    def test_2d_keeps_whole_columns(self):
        deep = changed(small_model(), "grid", z=(0, 20000))
        for how, ranks in (("3d", "1x1x4"), ("2d", "2x2x1")):
            printed = launch(deep, "--check", "--decomposition", how, ranks=4).stdout
            self.assertIn(f"# Ranks: {ranks};", printed)


if __name__ == "__main__":
    support.main()
