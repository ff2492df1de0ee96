#!/usr/bin/env python3
"""Files as people save them, bad input, and output that cannot be written."""

import fcntl
import re
import unittest
from xml.etree import ElementTree

import support
from episim_support import episim, write

HEADER = ["person", "location", "kind", "start", "end", "days"]
ROWS = [
    [f"p{person}", *visit]
    for person in range(24)
    for visit in (
        [f"flat {person // 2}", "home", "00:00", "07:30", "all"],
        [f"Büro {person % 5}", "work", "09:00", f"{13 + person % 4}:15", "Mon Tue Wed Thu Fri"],
        ["bar", "bar", "18:00", "24:00", "Sun Mon"] if person % 3 == 0 else None,
    )
    if visit
]
SCENARIO = """\
[run]
days = 21
[disease]
transmissibility = 0.1
initial_infections = 2
[state well]
susceptibility = 1
on_infection = ill
[state ill]
infectivity = 1
days = 4-8
next = well 0.25, immune 0.75
[state immune]
"""


def table(rows=ROWS, header=HEADER, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in [header, *rows])


def twelve_hours(time):
    hour, minute = map(int, time.split(":"))
    return f"{hour % 12 or 12}:{minute:02}:00 {'PM' if 12 <= hour < 24 else 'AM'}"


def run(visits=None, scenario=SCENARIO, **options):
    visits = write("visits.csv", table() if visits is None else visits)
    return episim(write("scenario.ini", scenario), "--visits", visits, device="cuda", **options)


class AsSaved(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.expected = run().rows

    def test_the_clean_table_has_an_epidemic_everywhere(self):
        self.assertEqual({row[-1] for row in self.expected[1]}, {"", "home", "work", "bar"})

    def test_tables(self):
        quoted = [[f'"{field}"' for field in row] for row in ROWS]
        loud = ["Person ID", "LOCATION_ID", "Kind", "Start Time", "END", "Days"]
        blanks = [row for visit in ROWS for row in (visit, [], [""] * 6)]
        noted = [['"a, ""b""\nc"', *row[::-1]] for row in ROWS[::-1]]
        typed = [
            [f" {p}\u00a0", place, kind.upper() if p != "p0" else kind]
            + [twelve_hours(start), twelve_hours(end), "mon-FRIDAY" if kind == "work" else days]
            for p, place, kind, start, end, days in ROWS
        ]
        variants = {
            "Excel in Europe": "\ufeffsep=;\r\n" + table(quoted, loud, ";", "\r\n"),
            "Unicode text": table(separator="\t", end="\r\n").encode("utf-16"),
            "a title and blank rows": 'The 5" town, by start\n\n' + table(blanks, end="\r"),
            "reversed, with notes": table(noted, ["note", *HEADER[::-1]]).rstrip(),
            "typed": table(typed),
            "pasted": table().replace("ü", "u\u0308", 3).replace("flat ", "flat\u00a0", 3),
            "a comment like a header": "# Columns: day, person, location, start, end\n" + table(),
            "joined, with days only later": table(
                [[*row[:5], "?"] for row in ROWS if row[5] == "all"], [*HEADER[:5], "note"]
            )
            + table([row for row in ROWS if row[5] != "all"]),
            "joined": table(ROWS[:9]) + "# more\n\ufeff" + table(ROWS[9:]),
        }
        for name, contents in variants.items():
            with self.subTest(name):
                self.assertEqual(run(contents, ranks=1).rows, self.expected)

    def test_a_scenario(self):
        text = SCENARIO.replace("initial_infections = 2", "  Initial Infections: 2.0  # two")
        text = text.replace("[state well]", '; a remark\n\n[ State "well" ]').replace(
            "0.25", "25 %"
        )
        text = text.replace("4-8", "4 to 8").replace("= ill", '= "ILL"').replace("\n", "\r\n")
        self.assertEqual(run(scenario="\ufeff" + text).rows, self.expected)

    def test_nights_and_odd_minutes(self):
        rows = [[p, "ward", "", "22:01", "02:02", "Sun"] for p in "ab"]
        rows += [["c", "ward", "", "01:58", "01:59", "Mon"], ["d", "ward", "", "02:00", "3:00", ""]]
        scenario = SCENARIO.replace("0.1", "1000").replace(
            "initial_infections = 2", "index_cases=a"
        )
        graph = run(table(rows), scenario).rows[1]
        self.assertEqual(graph[1], ["1", "00:00", "b", "a", "ward", "other"])
        self.assertEqual(graph[2], ["1", "01:55", "c", "a", "ward", "other"])
        self.assertNotIn("d", [row[2] for row in graph])

    def certain(self, rows, cases, more="", header=HEADER):
        """A run in which every contact infects."""
        scenario = SCENARIO.replace("0.1", "1000").replace("initial_infections = 2", cases)
        return run(
            table(rows, header), scenario.replace("[state immune]", f"[state immune]\n{more}")
        )

    def test_a_minute_past_midnight_is_no_visit(self):
        rows = [["a", "x", "", "20:00", "00:01", ""], ["b", "x", "", "00:00", "01:00", ""]]
        self.assertEqual(len(self.certain(rows, "index_cases = a").graph), 1)

    def test_home_is_where_most_of_the_week_is_spent(self):
        rows = [["a", "12 Mill Lane", "home", "18:00", "08:00", "Sun-Fri"]]
        rows += [["a", "Gran's", "home", "18:00", "08:00", "Sat"]]
        rows += [["a", "École", "ÉCOLE", "09:00", "10:00", ""]]
        rows += [
            [p, home, "", "09:00", "10:00", ""]
            for p, home in zip("bc", (rows[0][1], "Gran's"), strict=True)
        ]
        graph = self.certain(rows, "index_cases = a", "[close]\nkind = école").graph
        self.assertEqual({row["person"] for row in graph}, {"a", "b"})

    def test_an_ignored_column_is_named_if_it_may_be_a_missing_one(self):
        result = self.certain(ROWS, 'index_cases = "p1", "p2"', header=[*HEADER[:5], "when"])
        self.assertRegex(result.stderr, "visits.csv:1: warning: .* no column 'days'.* 'when'")
        self.assertEqual([row["person"] for row in result.graph[:2]], ["p1", "p2"])

    def test_a_percentage_is_exactly_its_fraction(self):
        rows = [[str(p), str(p), "home", "09:00", "10:00", ""] for p in range(1000)]
        scenario = SCENARIO.replace("infections = 2", "infections = 11")
        scenario = scenario.replace("infectivity = 1", "ill = yes") + "[isolate]\nthreshold = 1.1%"
        self.assertIn("Day 1: [isolate] starts", run(table(rows), scenario).stdout)

    def test_text_stays_text(self):
        rows = [[name, '"x, ""y"""', "<k>", "08:00", "09:00", ""] for name in ("=1+1", "-5", "é")]
        scenario = SCENARIO.replace("0.1", "99").replace("immune", "@<i>&").encode()
        result = run(
            table(rows), scenario.replace(b"[run]", b'[run]\ntitle = "</text> ; \xe9\x01"')
        )

        self.assertEqual({row["person"] for row in result.graph}, {"'=1+1", "-5", "é"})
        self.assertEqual(result.rows[1][2][4:], ['x, "y"', "<k>"])
        self.assertIn("'@<i>&", result.curve[0])
        texts = set(ElementTree.parse(result.directory / "curve.svg").getroot().itertext())
        self.assertLessEqual({"@<i>&", "</text> ; \ufffd\ufffd"}, texts)


class Refusals(unittest.TestCase):
    def refuses(self, pattern, result):
        """Once, however many ranks there are, and with nothing from the launcher."""
        self.assertRegex(result.stderr, rf"\A[^\n]*{pattern}[^\n]*\n\Z")
        self.assertNotIn("===", result.stdout)
        self.assertEqual(list(result.directory.iterdir()), [])

    def test_rows(self):
        before = "title\n" + table([["a", "x", "work", "08:00", "12:00", "Mon"], ['"b\nb"']])
        before = before.replace('b"\n', 'b",x,,1:00,2:00\n')
        causes = {
            "c,x,,8,12:00,": "start must be a time .* not '8'",
            "c,x,,08:00,24:01,": "end must be a time",
            "c,x,,08:00,08:00,": "ends when it starts",
            "c,x,,08:00,09:00,Mon-T": "days must be .* not 'Mon-T'",
            "c,,,08:00,09:00,": "has no location",
            "c,x,,08:00,09:00,Mon,Tue": "7 fields, and the header 6",
            'c,"x,,08:00,09:00,\nd,x,,08:00,09:00,': "quotation mark",
            "c,x,shop,08:00,09:00,": "'shop' here, but 'work' on line 3",
            "a,y,,23:00,08:01,Sun": "'a' overlaps the one on line 3",
            "c" * 256 + ",x,,08:00,09:00,": "limit of 255 bytes",
        }
        for row, cause in causes.items():
            with self.subTest(cause):
                self.refuses(f"visits.csv:6: .*{cause}", run(before + row, status=1))

    def test_tables(self):
        many_kinds = [["a" + str(i), str(i), f"k{i}", "1:00", "2:00", ""] for i in range(255)]
        causes = {
            "": ": there is no header",
            table([]): ": there are no visits",
            table(header=HEADER[:4]): ":1: the header has no column 'end'",
            table(header=[*HEADER, "PID"]): ":1: .* two columns for 'person'",
            table(many_kinds): ":256: .* more than 256 kinds",
            "PK\3\4\0\0": ": this is not a text file",
        }
        for contents, cause in causes.items():
            with self.subTest(cause):
                self.refuses(f"visits.csv{cause}", run(contents, status=1))

    def test_files_that_are_missing_empty_or_too_large(self):
        self.refuses("none.ini: No such file", episim("none.ini", status=1))
        self.refuses("scenario.ini: the file is empty", run(scenario="\n", status=1))
        self.refuses("limit of 1 MiB", run(scenario="#" * (2**20 + 1), status=1))
        with open(write("huge.csv", ""), "wb") as huge:
            huge.truncate(2**31 + 1)
            self.refuses("limit of 2048 MiB", episim("--visits", huge.name, status=1))

    def test_scenarios(self):
        causes = {
            ("days = 21", "dyas = 21"): r"2: \[run\] takes no 'dyas'",
            ("days = 21", "days = 1.000"): "2: days must be a whole number",
            ("days = 21", "days 21"): "2: expected 'key = value'",
            ("days = 21", "days = 21\nDAYS = 2"): "3: .* already given on line 2",
            ("days = 21", "title = " + "x" * 200): "2: .* limit of 190 bytes",
            ("[run]", "[rum]"): r"1: there is no such section as \[rum\]",
            ("0.1", "0,1"): "4: .*decimals follow a point",
            ("infections = 2", "infections = 25"): "5: there are only 24 persons",
            ("initial_infections = 2", "index_cases = p1, q"): "5: there is no person 'q'",
            ("= ill", "= sick"): r"8: there is no \[state sick\]",
            ("4-8", "8-4"): "11: days must be",
            ("0.75", "0.7"): "12: .* add up to 95%",
            ("well 0.25, immune 0.75", "well, immune 0.1%"): "12: .* add up to 100.1%",
            ("days = 4-8\n", ""): "9: .* needs 'days'",
            ("[state immune]", "[state immune]\n[state Ill]"): "14: there is already a state",
            ("[run]", "[close]\nkind = school\n[run]"): "2: no location is of kind 'school'",
            ("[run]", "[isolate]\ncompliance = 80\n[run]"): "2: compliance must be from 0 to 1",
            ("[run]", "[vaccinate]\ncoverage=1\nefficacy=1\n" * 4 + "[run]"): "10: .* at most 3",
        }
        for change, cause in causes.items():
            with self.subTest(cause):
                result = run(scenario=SCENARIO.replace(*change), status=1)
                self.refuses(f"scenario.ini:{cause}", result)

    def test_options(self):
        causes = {
            ("--movement", "fast"): "only basic, advanced, accel",
            ("--partition", "cpu"): "needs --mode cooperative",
            ("--days", "0"): "from 1 to",
            ("--write-visits=yes",): "--write-visits takes no value",
            ("town.csv",): "--visits town.csv",
        }
        for arguments, cause in causes.items():
            self.assertEqual(episim(*arguments, status=2).stderr.count(cause), 1)

    def test_help_names_every_option(self):
        source = (support.ROOT / "apps/episim/options.c").read_text()
        options = re.findall(r'\{"([a-z-]+)", \w+_argument', source)
        text = episim("--help").stdout
        self.assertGreater(len(options), 10)
        self.assertEqual([option for option in options if f"--{option} " not in text], [])

    def test_no_device(self):
        settings = {"OCL_ICD_VENDORS": support.new_directory()}
        result = episim(settings=settings, status=support.EXIT_UNAVAILABLE)
        self.assertEqual(result.stderr.count("has no OpenCL device"), 1)

    def test_a_device_that_is_too_small(self):
        settings = {"CUDA_DOUBLE_MEMORY_MB": 8}
        result = episim("--persons", 90000, device="cuda", settings=settings, status=1)
        self.refuses("holds at most 110376; use more devices", result)

    def test_a_directory_that_another_run_is_writing_to(self):
        theirs = write("infections.csv.partial", "theirs")
        with open(theirs) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self.assertIn("another run is writing", run(directory=theirs.parent, status=1).stderr)
        self.assertEqual(theirs.read_text(), "theirs")
        self.assertEqual(run(directory=theirs.parent).rows, run().rows)

    def test_a_full_disk_leaves_the_earlier_results(self):
        directory = run().directory
        before = {path.name: path.read_bytes() for path in directory.iterdir()}
        for name in ("infections.csv", "curve.svg"):
            (directory / f"{name}.partial").symlink_to("/dev/full")
            result = run(scenario=SCENARIO.replace("21", "9"), directory=directory, status=1)
            self.assertRegex(result.stderr, f"cannot write .*{name}: No space left")
            self.assertEqual({path.name: path.read_bytes() for path in directory.iterdir()}, before)


if __name__ == "__main__":
    support.main()
