#!/usr/bin/env python3
"""Under soft layers, the absorbing layers grow thick enough to hide their friction."""

import unittest

import support
from fdm_support import SOIL
from test_fdm_accuracy import reflection


class SoftLayers(unittest.TestCase):
    def test_they_reflect_under_1_percent(self):
        self.assertLess(reflection({"vp": 2400, "vs": 1200, "density": 2100}, 0.12, 2.5), 0.01)
        self.assertLess(reflection(SOIL, 0.25, 4), 0.01)


if __name__ == "__main__":
    support.main()
