#!/usr/bin/env python3
"""Random stacks of layers die down, with the friction that they are given."""

import math
import os
import random
import unittest

import support
from fdm_support import (
    FAULT,
    ROCK,
    SOIL,
    changed,
    launch,
    peaks,
    receivers_at,
    simulate,
    small_model,
)
from test_fdm_accuracy import layered_model

SEED = int(os.environ.get("TEST_SEED", 1))
ROUNDS = int(os.environ.get("TEST_ROUNDS", 8))
SMALLEST_GRID = {
    **{"spacing": 100, "x": (0, 800), "y": (0, 800), "z": (0, 1200)},
    "absorbing cells": 12,
}


def random_layer(draw):
    vs = round(3400 * math.exp(-2.5 * draw.random() ** 1.5))
    vp = min(6500, round(vs * draw.choice([1.5, 1.73, 2, 2, 2.5, 3, 4, 6])))
    return {"thickness": draw.randint(60, 600), "vp": vp, "vs": vs, "density": 1700 + 0.3 * vs}


class RandomLayers(unittest.TestCase):
    def test_the_motion_dies_down(self):
        """The smallest region is the worst, and a short pulse starts every mode."""
        pulse = {"position": (310, 520, 250), **FAULT, "function": "gaussian", "width": 0.03}
        for seed in range(SEED, SEED + ROUNDS):
            draw = random.Random(seed)
            layers = [*(random_layer(draw) for _ in range(draw.randint(1, 3))), ROCK]
            with self.subTest(seed=seed, layers=layers):
                traces = simulate(
                    [
                        ("grid", SMALLEST_GRID),
                        ("time", {"duration": 70}),
                        *(("layer", layer) for layer in layers),
                        ("source", pulse),
                        *receivers_at((0, 0, 0), (700, 300, 450)),
                    ]
                )
                _, second, _, last = peaks(traces, 4)
                self.assertLess(last, second)

    def test_a_soft_layer_grows_without_its_friction_and_that_is_said(self):
        soft = changed(layered_model(0, 32, 0.05, SOIL), "grid", absorbing_cells=12)
        first, *later = peaks(simulate(soft), 4)
        self.assertLess(later[-1], min(first / 10, later[0]))

        result = launch(changed(soft, "layer", friction=0))
        self.assertIn("warning: the motion grows", result.stderr)

    def test_fields_that_blow_up_end_the_run_and_replace_no_checkpoint(self):
        soft = changed(small_model(duration=2000), "layer", vp=1800, vs=500, friction=0)
        result = launch(changed(soft, "source", mxy=1e30), "--checkpoint", 500, ranks=2, status=1)
        self.assertEqual(result.stderr.count("the fields have blown up"), 1)
        data = (result.directory / "checkpoint").read_bytes()
        self.assertTrue(all(map(math.isfinite, memoryview(data[88:]).cast("f"))))


if __name__ == "__main__":
    support.main()
