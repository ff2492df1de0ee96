#!/usr/bin/env python3
"""Layers, the free surface and shallow sources together, against a sum of plane waves."""

import unittest

import fdm_full_space
import fdm_support
import support
from fdm_support import FAULT, ROCK, SEDIMENT, misfit, motion, receivers_at, simulate

fdm_support.use_readers()

import fdm_layered  # noqa: E402
import numpy as np  # noqa: E402

LAYERS = [{"thickness": 430, **SEDIMENT}, ROCK]  # the interface is inside a cell
OFFSETS = [(1530, 810), (-240, 760)]
WIDTH = 0.08


class Layers(unittest.TestCase):
    def check_depth(self, depth):
        source = {"position": (0, 0, depth), **FAULT, "function": "gaussian", "width": WIDTH}
        traces = simulate(
            [
                ("grid", {"spacing": 50, "x": (-500, 1800), "y": (-500, 1100), "z": (0, 1100)}),
                ("time", {"duration": 2}),
                *(("layer", layer) for layer in LAYERS),
                ("source", source),
                *receivers_at(*((*offset, 0) for offset in OFFSETS)),
            ]
        )
        expected = fdm_layered.velocities(
            LAYERS,
            np.array(fdm_full_space.double_couple(**FAULT)),
            depth,
            lambda w: np.exp(-((w * WIDTH) ** 2) / 2 - 5j * w * WIDTH),
            OFFSETS,
            traces["time"],
            highest_frequency=9,
        )
        misfits = [misfit(motion(traces, f"R{n}"), v.ravel()) for n, v in enumerate(expected, 1)]
        print(f"source at {depth} m: {max(misfits):.2%}")
        self.assertLess(max(misfits), 0.02)

    def test_a_source_under_the_layer(self):
        self.check_depth(800)

    def test_a_source_in_the_top_cell(self):
        self.check_depth(35)


if __name__ == "__main__":
    support.main()
