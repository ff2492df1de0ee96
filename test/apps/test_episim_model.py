#!/usr/bin/env python3
"""The model against theory, and the generator and the example against their descriptions."""

import math
import unittest
from collections import Counter, defaultdict
from xml.etree import ElementTree

import support
from episim_support import Run, episim, write, write_scenario

INFECTIOUS_DAYS = 2


def final_size(reproduction_number, seeded):
    """The root z of 1 - z = (1 - seeded) exp(-R0 z)."""
    size = 1
    for _ in range(1000):
        size = 1 - (1 - seeded) * math.exp(-reproduction_number * size)
    return size


def sir(transmissibility, infected, days, *more):
    return write_scenario(
        [
            ("run", {"days": days}),
            ("disease", {"transmissibility": transmissibility, "initial_infections": infected}),
            ("state S", {"susceptibility": 1, "on_infection": "I"}),
            ("state I", {"infectivity": 1, "ill": "yes", "days": INFECTIOUS_DAYS, "next": "R"}),
            ("state R", {}),
            *more,
        ]
    )


def table_of(rows):
    return write("visits.csv", "\n".join(["person,location,kind,start,end", *rows]))


class Theory(unittest.TestCase):
    def test_the_attack_rate_solves_the_final_size_equation(self):
        persons, infected, hours = 8000, 160, 6
        table = table_of(f"{person},hall,,09:00,15:00" for person in range(persons))

        for r0 in (1.5, 2, 3):
            rate = r0 / (persons * hours * INFECTIOUS_DAYS)
            last = episim(sir(rate, infected, 90), "--visits", table).curve[-1]
            self.assertEqual(last["I"], "0")

            # The standard deviation of a Reed-Frost epidemic's final size.
            z = final_size(r0, infected / persons)
            deviation = math.sqrt(z * (1 - z) / persons) / (1 - r0 * (1 - z))
            attack_rate = int(last["R"]) / persons
            print(f"R0 {r0}: {attack_rate:.4f}, against {z:.4f} +- {deviation:.4f}")
            self.assertAlmostEqual(attack_rate, z, delta=3 * deviation)

    def test_infections_come_at_the_stated_rate_and_a_vaccine_lowers_it(self):
        persons, rate, efficacy = 20000, 0.5, 0.6
        table = table_of(f"{person},hall,,10:00,12:00" for person in range(persons + 1))
        vaccine = "vaccinate", {"coverage": 1, "efficacy": efficacy}

        for measures, hazard in ([], rate), ([vaccine], rate * (1 - efficacy)):
            graph = episim(sir(rate, 1, 1, *measures), "--visits", table).graph[1:]
            for hours, time in (0.25, "10:15"), (1, "11:00"), (2, "12:00"):
                expected = 1 - math.exp(-hazard * hours)
                share = sum(row["time"] < time for row in graph) / persons
                self.assertAlmostEqual(share, expected, delta=4 * math.sqrt(expected / persons))


class Interventions(unittest.TestCase):
    def kinds(self, *measures):
        graph = episim(sir(0.03, 20, 12, *measures), "--persons", 3000).graph
        return {row["kind"] for row in graph if row["day"] != "0"}

    def test_each_stops_what_it_should(self):
        self.assertEqual(self.kinds(), {"home", "school", "work", "shop"})
        self.assertEqual(self.kinds(("close", {"kind": "School"})), {"home", "work", "shop"})
        self.assertEqual(self.kinds(("isolate", {})), {"home"})
        self.assertEqual(self.kinds(("vaccinate", {"coverage": "100%", "efficacy": 1})), set())


class Generator(unittest.TestCase):
    def visits(self, persons, seed):
        scenario = write_scenario([("population", {"persons": persons, "seed": seed})])
        run = episim(scenario, "--days", 1, "--write-visits")
        return run.table("generated-visits.csv")

    def test_the_seed_decides(self):
        first = self.visits(50, 5)
        self.assertEqual(first, self.visits(50, 5))
        self.assertNotEqual(first, self.visits(50, 6))

    def test_sizes(self):
        visitors = defaultdict(lambda: defaultdict(set))
        for row in self.visits(20000, 1):
            visitors[row["kind"]][row["location"]].add(row["person"])
        sizes = {kind: sorted(map(len, places.values())) for kind, places in visitors.items()}

        self.assertEqual(sum(sizes["home"]), 20000)
        self.assertEqual(set(sizes["home"]), set(range(1, 8)))
        self.assertAlmostEqual(sum(sizes["school"]) / 20000, 0.27, delta=0.02)
        # Pareto's law: of those above some size, the same share is above ten times that.
        above = [sum(size >= least for size in sizes["work"]) for least in (3, 30)]
        self.assertAlmostEqual(above[1] / above[0], 10**-1.1, delta=0.03)


class Example(unittest.TestCase):
    def test_no_arguments(self):
        directory = support.new_directory()
        stdout = support.run_job(2, "episim", cwd=directory).stdout
        run = Run(directory / "episim-output", stdout, "")
        for wanted in ("Day 120 of 120", "computeVisits", "computeInteractions", "Pinned bytes"):
            self.assertIn(wanted, stdout)

        per_day = Counter(row["day"] for row in run.graph)
        self.assertGreater(per_day.total(), 5000)
        for row in run.curve:
            self.assertEqual(int(row["new_infections"]), per_day[row["day"]])
            self.assertEqual(sum(map(int, list(row.values())[4:])), 20000)

        lines = ElementTree.parse(run.directory / "curve.svg").findall(".//{*}polyline")
        heights = [float(point.split(",")[1]) for point in lines[0].get("points").split()]
        self.assertEqual(len(heights), 121)
        self.assertEqual(per_day[str(heights.index(min(heights)))], max(per_day.values()))

        printed = write("printed.ini", support.run_job(2, "episim", "--example").stdout)
        self.assertEqual(episim(printed, "--days", 20).curve, run.curve[:21])

    def test_the_installed_office(self):
        run = episim(support.BIN.parent / "share/mpi-accel/episim/office.ini")
        self.assertEqual(run.graph[0]["person"], "Ada")
        self.assertGreater(len(run.graph), 2)


if __name__ == "__main__":
    support.main()
