#!/usr/bin/env python3
"""fdm-seismology's seismograms against what is known exactly."""

import cmath
import math
import statistics
import unittest

import fdm_full_space as exact
import support
from fdm_support import (
    FAULT,
    ROCK,
    SEDIMENT,
    changed,
    misfit,
    motion,
    peaks,
    receivers_at,
    simulate,
    small_model,
)

SOURCE = (13, -21, 7)
STATIONS = [(830, 410, 290), (-240, 760, -330), (310, -280, 790)]


def full_space_misfits(spacing, source, tensor, history, duration=0.7, **output):
    region = dict.fromkeys("xyz", (-400, 900))
    traces = simulate(
        [
            ("grid", {"spacing": spacing, **region, "top": "absorbing"}),
            ("time", {"duration": duration, "step": spacing * 6e-5}),
            ("layer", ROCK),
            ("source", {"position": SOURCE, **source}),
            *receivers_at(*STATIONS),
            ("output", output),
        ]
    )
    offsets = [[a - b for a, b in zip(station, SOURCE, strict=True)] for station in STATIONS]
    return [
        misfit(motion(traces, f"R{n}"), exact.velocity(ROCK, tensor, history, at, traces["time"]))
        for n, at in enumerate(offsets, 1)
    ]


class FullSpace(unittest.TestCase):
    def test_a_double_couple_is_within_2_percent_and_converges(self):
        source = {**FAULT, "function": "gaussian", "width": 0.04}
        coarse, medium, fine = (
            full_space_misfits(h, source, exact.double_couple(**FAULT), exact.gaussian_rate(0.04))
            for h in (100, 70, 50)
        )
        print(f"misfits at 100, 70 and 50 m: {max(coarse):.2%}, {max(medium):.2%}, {max(fine):.2%}")
        self.assertLess(max(medium), 0.02)
        for worst, middle, best in zip(coarse, medium, fine, strict=True):
            self.assertTrue(worst > middle > best)
            self.assertGreater(math.log2(worst / best), 3.5)

    def test_each_time_function_gives_the_displacement_of_its_moment(self):
        def ramp(t):
            return min(max(t, 0), 1)

        moments = {
            "gaussian": (0.08, lambda t: statistics.NormalDist(5).cdf(t)),
            "ricker": (0.3, lambda t: (t - 1.25) * math.exp(-((math.pi * (t - 1.25)) ** 2))),
            "brune": (0.15, lambda t: 1 - (1 + t) * math.exp(-t) if t > 0 else 0),
            "cosine": (0.5, lambda t: ramp(t) - math.sin(2 * math.pi * ramp(t)) / (2 * math.pi)),
            "triangle": (0.5, lambda t: ramp(2 * t) ** 2 / 2 + (1 - ramp(2 - 2 * t) ** 2) / 2),
            "boxcar": (0.8, ramp),
        }
        tensor = [[3e14, 1e14, -2e14], [1e14, 5e14, 4e14], [-2e14, 4e14, -1e14]]
        keys = {f"m{'xyz'[a]}{'xyz'[b]}": tensor[a][b] for a in range(3) for b in range(a, 3)}
        for name, (width, moment) in moments.items():
            with self.subTest(name):
                misfits = full_space_misfits(
                    100,
                    {**keys, "function": name, "width": width, "start": 0.05},
                    tensor,
                    lambda time, moment=moment, width=width: moment((time - 0.05) / width),
                    duration=1.2,
                    quantity="displacement",
                )
                print(f"{name}: {max(misfits):.2%}")
                # A boxcar's waves have jumps, which no grid resolves.
                self.assertLess(max(misfits), 0.1 if name == "boxcar" else 0.02)

    def test_cuda_agrees_with_opencl(self):
        cuda, opencl = (simulate(small_model(), device=device) for device in ("cuda", "opencl"))
        for receiver in ("R1", "R2", "R3", "R4"):
            self.assertLess(misfit(motion(cuda, receiver), motion(opencl, receiver)), 1e-5)


def rayleigh_speed(vp, vs):
    low, high = 0.5 * vs, vs
    for _ in range(50):
        c = (low + high) / 2
        x, y = (c / vs) ** 2, (c / vp) ** 2
        low, high = (c, high) if (2 - x) ** 2 < 4 * math.sqrt((1 - x) * (1 - y)) else (low, c)
    return low


class FreeSurface(unittest.TestCase):
    def measure_speed(self, material, points_per_wavelength):
        """From the phase of one frequency at two receivers, 10 and 15 wavelengths away."""
        expected = rayleigh_speed(material["vp"], material["vs"])
        wavelength = 100 * points_per_wavelength
        period = wavelength / expected
        near, far = 10 * wavelength, 15 * wavelength
        pulse = {"mxx": 1e15, "myy": 1e15, "function": "ricker", "width": 1.5 * period}
        traces = simulate(
            [
                ("grid", {"spacing": 100, "x": (-400, far), "y": (-400, 400), "z": (0, 1500)}),
                ("time", {"duration": 20 * period}),
                ("layer", material),
                ("source", {"position": (0, 0, 0), **pulse}),
                *receivers_at((near, 0, 0), (far, 0, 0)),
            ]
        )

        def spectrum(name, distance):
            """A smooth window leaves out the P wave, and is too wide to pull the phase."""
            middle = distance / expected + 1.25 * pulse["width"]
            return sum(
                value * cmath.exp(-(((t - middle) / period / 2.5) ** 6) - 2j * math.pi * t / period)
                for t, value in zip(traces["time"], traces[name], strict=True)
            )

        lag = cmath.phase(spectrum("R1.Z", near) / spectrum("R2.Z", far)) / (2 * math.pi)
        return (far - near) / ((5 + lag) * period) / expected

    def test_the_rayleigh_wave_has_its_speed_within_1_percent(self):
        for material in (ROCK, {**ROCK, "vs": 2400}):
            ratio = self.measure_speed(material, 7)
            print(f"Rayleigh speed with vs = {material['vs']}: {ratio - 1:+.2%}")
            self.assertAlmostEqual(ratio, 1, delta=0.01)


def layered_model(margin, duration, width, first_layer=SEDIMENT, step=0.008):
    """Without a margin, the receivers are on the absorbing layers' faces, edges and corners."""
    sides = (-margin, 1200 + margin)
    return [
        ("grid", {"spacing": 100, "x": sides, "y": sides, "z": (0, 1200 + margin)}),
        ("time", {"duration": duration, "step": step}),
        ("layer", {"thickness": 500, **first_layer}),
        ("layer", ROCK),
        ("source", {"position": (400, 500, 250), **FAULT, "function": "gaussian", "width": width}),
        *receivers_at((1200, 1200, 0), (0, 700, 0), (1200, 0, 300), (600, 600, 1200), (0, 0, 1200)),
    ]


def reflection(layer, width, duration):
    """Against a region so large that nothing comes back from its sides in time."""
    wide = layered_model(100 * math.ceil(duration * ROCK["vp"] / 200), duration, width, layer)
    far = simulate(changed(wide, "grid", absorbing_cells=12))
    near = simulate(layered_model(0, duration, width, layer))
    worst = 0
    for receiver in ("R1", "R2", "R3", "R4", "R5"):
        found, expected = motion(near, receiver), motion(far, receiver)
        echo = max(abs(a - b) for a, b in zip(found, expected, strict=True))
        worst = max(worst, echo / max(map(abs, expected)), misfit(found, expected))
    print(f"reflection with vs = {layer['vs']}: {worst:.3%}")
    return worst


class Absorbers(unittest.TestCase):
    def test_they_reflect_under_1_percent(self):
        # With room to spare, since an echo spreads out: much weaker layers would meet 1% here.
        self.assertLess(reflection(SEDIMENT, 0.08, 1.6), 0.002)

    def test_they_are_stable_for_20000_steps_at_the_largest_step(self):
        step = 0.00824  # 0.999 of the limit
        traces = simulate(layered_model(0, 20000 * step, 0.05, step=step))
        self.assertEqual(len(traces["time"]), 20001)
        first, *later = peaks(traces, 10)
        print(f"the last 2,000 steps have {later[-1] / first:.1e} of the peak")
        self.assertLess(max(later), 0.01 * first)
        self.assertLess(later[-1], min(later[:3]))


if __name__ == "__main__":
    support.main()
