#!/usr/bin/env python3
"""
The shipped LOH.1 model on a grid of half the resolution, against a sum of plane waves.
With TEST_SPACING=50 it is the model as shipped, which takes minutes.
"""

import os
import unittest

import fdm_support
import support
from fdm_support import MODELS, ROCK, SEDIMENT, misfit, motion, simulate

fdm_support.use_readers()

import fdm_layered  # noqa: E402
import numpy as np  # noqa: E402
from scipy.ndimage import gaussian_filter1d  # noqa: E402

SPACING = int(os.environ.get("TEST_SPACING", 100))
SMOOTHING = SPACING / 1000  # the width of a Gaussian, in seconds
RISE = 0.1


class Loh1(unittest.TestCase):
    def test_all_ten_receivers(self):
        support.JOB_SECONDS *= (100 / SPACING) ** 4
        model = (MODELS / "loh1.ini").read_text()
        traces = simulate(model.replace("spacing = 50", f"spacing = {SPACING}"))
        times = np.array(traces["time"])
        kept = times < times[-1] - 5 * SMOOTHING

        expected = fdm_layered.velocities(
            [{"thickness": 1000, **SEDIMENT}, ROCK],
            np.array([[0, 1e18, 0], [1e18, 0, 0], [0, 0, 0]]),
            2000,
            lambda w: np.exp(-((w * SMOOTHING) ** 2) / 2) / (1 + 1j * w * RISE) ** 2,
            [(600 * k, 800 * k) for k in range(1, 11)],
            times[kept],
            highest_frequency=0.7 / SMOOTHING,
        )
        misfits = []
        for k, reference in enumerate(expected, 1):
            found = np.reshape(motion(traces, f"R{k}"), (3, -1))
            smooth = gaussian_filter1d(found, SMOOTHING / times[1], mode="constant", truncate=5)
            misfits.append(misfit(smooth[:, kept].ravel(), reference.ravel()))
        print("misfits:", *(f"{value:.2%}" for value in misfits))
        # The error of phase grows with distance, and the last receiver is 15 wavelengths away.
        self.assertLess(max(misfits[:5]), 0.02)
        self.assertLess(max(misfits), 0.04)


if __name__ == "__main__":
    support.main()
