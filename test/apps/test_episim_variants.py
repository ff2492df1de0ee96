#!/usr/bin/env python3
"""Every way to compute gives the serial reference's results, to the last row."""

import re
import unittest

import support
from episim_reference import Epidemic, philox
from episim_support import episim, write, write_scenario

MOVEMENTS = ["basic", "advanced", "accel"]
PERSONS = 1500

# Branches, waning immunity, and each kind of intervention twice.
SCENARIO = [
    ("run", {"days": 30, "seed": 77}),
    ("population", {"room_size": 25}),
    ("disease", {"transmissibility": 0.02, "initial_infections": 12}),
    ("state well", {"susceptibility": 1, "on_infection": "latent"}),
    ("state latent", {"days": (1, 3), "next": {"ill": 0.5, "mild": 0.375, "immune": 0.125}}),
    ("state ill", {"infectivity": 1, "ill": 1, "days": (2, 5), "next": {"immune": 1}}),
    ("state mild", {"infectivity": 0.4, "days": (3, 3), "next": {"immune": 1}}),
    ("state immune", {"days": (2, 9), "next": {"waning": 1}}),
    ("state waning", dict(susceptibility=0.3, on_infection="mild", days=(4, 6), next={"well": 1})),
    ("isolate", {"compliance": 0.3, "start": 4}),
    ("isolate", {"compliance": 0.5, "threshold": 0.03, "duration": 6}),
    ("close", {"kind": "school", "start": 8, "duration": 4}),
    ("close", {"kind": "shop", "threshold": 0.04, "duration": 9}),
    ("vaccinate", {"coverage": 0.3, "efficacy": 0.6, "start": 3, "duration": 10}),
    ("vaccinate", {"coverage": 0.2, "efficacy": 0.9, "start": 9}),
]


def visits_by_side(run):
    return [int(count) for count in re.search(r"(\d+) on devices, (\d+) on", run.stdout).groups()]


class Variants(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scenario = write_scenario(SCENARIO)
        cls.generated = episim(cls.scenario, "--persons", PERSONS, "--write-visits")
        cls.table = cls.generated.directory / "generated-visits.csv"
        cls.expected = Epidemic(cls.table, SCENARIO).run()

    def check(self, *arguments, **options):
        run = episim(self.scenario, "--persons", PERSONS, *arguments, **options)
        self.assertTrue(run.rows == self.expected, f"other results with {arguments} {options}")
        return run

    def test_the_reference_has_the_published_generator(self):
        self.assertEqual(philox((0, 0), (0,) * 4), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8))

    def test_the_scenario_uses_all_of_the_model(self):
        graph = self.generated.graph
        self.assertEqual({row["kind"] for row in graph}, {"", "home", "school", "work", "shop"})
        self.assertGreater(len(graph), len({row["person"] for row in graph}), "no reinfection")
        self.assertEqual(self.generated.stdout.count("] starts"), 6)

    def test_a_generated_population(self):
        self.assertEqual(self.generated.rows, self.expected)

    def test_its_table_read_back(self):
        self.assertEqual(episim(self.scenario, "--visits", self.table).rows, self.expected)

    def test_every_variant_on_both_back_ends(self):
        cooperative = ["--mode", "cooperative", "--cpu-rooms", 12, "--partition"]
        sides = set()
        for device in ("opencl", "cuda"):
            for movement in MOVEMENTS:
                common = ["--movement", movement, "--fragment", 701]
                everything, on_cpu = visits_by_side(self.check(*common, device=device))
                self.assertEqual(on_cpu, 0)
                for partition in ("cpu", "device"):
                    run = self.check(*common, *cooperative, partition, device=device)
                    sides.add(tuple(visits_by_side(run)))

        ((on_device, on_cpu),) = sides
        self.assertGreater(min(on_device, on_cpu), everything / 10)
        self.assertEqual(on_device + on_cpu, everything)

    def test_any_number_of_ranks(self):
        for ranks, movement, device in (1, "accel", "opencl"), (3, "advanced", "cuda"):
            self.check("--movement", movement, "--mode", "cooperative", ranks=ranks, device=device)
        self.check("--fragment", 100, ranks=5, device="cuda")

    def test_between_nodes(self):
        self.check("--fragment", 13, device="cuda", settings=support.TWO_NODES)
        self.check(settings=support.TWO_NODES)

    def test_a_cpu_that_takes_every_room(self):
        run = self.check("--mode", "cooperative", "--cpu-rooms", 1000, device="cuda")
        self.assertEqual(visits_by_side(run)[0], 0)

    def test_who_pins_memory(self):
        for movement, expected in zip(MOVEMENTS, ([0, 0], [1, 0], [0, 1]), strict=True):
            stdout = self.check("--movement", movement, device="cuda").stdout
            pinned = re.search(r"(\d+) by the program, (\d+) by MPI", stdout).groups()
            self.assertEqual([int(size) > 0 for size in pinned], expected, movement)


class Extremes(unittest.TestCase):
    def check(self, rows, scenario, *arguments, **options):
        table = write("visits.csv", "\n".join(["person,location,kind,start,end,days", *rows]))
        run = episim(write_scenario(scenario), "--visits", table, *arguments, **options)
        self.assertEqual(run.rows, Epidemic(table, scenario).run())
        return run

    def scenario(self, transmissibility, infected, *more):
        disease = {"transmissibility": transmissibility, "initial_infections": infected}
        return [*SCENARIO[:2], ("disease", disease), *SCENARIO[3:9], *more]

    def test_more_ranks_than_persons_or_rooms(self):
        rows = [f"{name},flat,home,00:00,24:00,all" for name in "ab"]
        self.assertGreater(len(self.check(rows, self.scenario(1, 1), ranks=4).graph), 1)

    def test_ties_go_to_the_first_infector_on_any_rank(self):
        rows = [f"{i},room{i % 3},other,08:00,09:00,all" for i in range(30)]
        self.check(rows, self.scenario(1000, 15), ranks=3, device="cuda")

    def test_everybody_sent_to_homes_on_one_rank(self):
        rows = [f"{i},a,home,00:00,01:00,Sun" for i in range(20)]
        rows += [f"{i},b,mall,{h:02}:00,{h:02}:30,all" for i in range(25) for h in range(2, 20)]
        closure = "close", {"kind": "mall", "start": 3}
        graph = self.check(rows, self.scenario(0.01, 3, closure), device="cuda").graph
        self.assertEqual({row["location"] for row in graph if int(row["day"]) >= 3}, {"a"})


class LargeFragments(unittest.TestCase):
    def test_full_fragments_of_the_default_size_and_above_a_megabyte(self):
        scenario = write_scenario([("run", {"days": 4}), ("disease", {"initial_infections": 2000})])
        common = [scenario, "--persons", 150000]
        expected = episim(*common, "--movement", "basic", ranks=1).rows
        self.assertGreater(len(expected[1]), 2500)
        self.assertTrue(episim(*common).rows == expected)
        self.assertTrue(episim(*common, "--movement", "advanced", device="cuda").rows == expected)
        self.assertTrue(episim(*common, "--fragment", 70001, device="cuda").rows == expected)


if __name__ == "__main__":
    support.main()
