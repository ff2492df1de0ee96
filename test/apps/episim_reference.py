"""episim's model, as docs/episim.md gives it: serial, plain, and sharing no code with episim."""

import csv
import math
from collections import Counter, defaultdict

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
CONTACT, COURSE, INDEX_CASE, COMPLIANCE = 1, 2, 3, 4
ACTIONS = ["isolate", "close", "vaccinate"]


def philox(key, counter):
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011)."""
    (k0, k1), (a, b, c, d) = key, counter
    for _ in range(10):
        x, y = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = y >> 32 ^ b ^ k0, y & 0xFFFFFFFF, x >> 32 ^ d ^ k1, x & 0xFFFFFFFF
        k0, k1 = k0 + 0x9E3779B9 & 0xFFFFFFFF, k1 + 0xBB67AE85 & 0xFFFFFFFF
    return a, b, c, d


def threshold(probability):
    return int(probability * 2**32)


def slot_of(time):
    hours, minutes = time.split(":")
    return (int(hours) * 60 + int(minutes)) // 5


def numbered(names):
    return sorted(set(names), key=lambda name: (len(name), name))


class Town:
    """From a clean table, whose times are whole slots within one day."""

    def __init__(self, path, room_size):
        with open(path, newline="") as file:
            rows = list(csv.DictReader(file))
        self.persons = numbered(row["person"] for row in rows)
        self.locations = numbered(row["location"] for row in rows)
        self.kinds = {row["location"]: row["kind"] for row in rows}
        person_numbers = {name: i for i, name in enumerate(self.persons)}
        location_numbers = {name: i for i, name in enumerate(self.locations)}

        visitors = defaultdict(set)
        for row in rows:
            visitors[row["location"]].add(person_numbers[row["person"]])

        self.visits, time_at_homes = [], defaultdict(Counter)
        for row in rows:
            person, others = person_numbers[row["person"]], sorted(visitors[row["location"]])
            rooms = math.ceil(len(others) / room_size) if room_size else 1
            room = location_numbers[row["location"]], others.index(person) % rooms
            days = WEEKDAYS if row["days"] == "all" else row["days"].split()
            span = slot_of(row["start"]), slot_of(row["end"])
            self.visits.append((person, room, row["kind"], days, span))
            if row["kind"] == "home":
                time_at_homes[person][room] += (span[1] - span[0]) * len(days)
        self.homes = {p: max(sorted(times), key=times.get) for p, times in time_at_homes.items()}


class Epidemic:
    """`scenario` is a list of (section, keys), as episim_support.write_scenario() takes it."""

    def __init__(self, table, scenario):
        sections = dict(scenario)
        self.seed, self.days = sections["run"]["seed"], sections["run"]["days"]
        self.disease = sections["disease"]
        self.town = Town(table, sections["population"]["room_size"])
        self.states = {name[6:]: keys for name, keys in scenario if name.startswith("state ")}
        self.measures = {
            action: [dict(keys) for name, keys in scenario if name == action] for action in ACTIONS
        }

        self.everybody = range(len(self.town.persons))
        self.state, self.days_left, self.efficacy = {}, {}, {}
        self.graph, self.curve = [], []
        for person in self.everybody:
            self.enter(person, next(iter(self.states)), 0)

    def draw(self, purpose, *counter):
        return philox((self.seed, purpose), (*counter, 0, 0, 0)[:4])

    def property(self, person, key):
        return self.states[self.state[person]].get(key, 0)

    def enter(self, person, state, day):
        least, most = self.states[state].get("days", (0, 0))
        word = self.draw(COURSE, day, person)[0]
        self.state[person], self.days_left[person] = (
            state,
            least + word * (most - least + 1) // 2**32,
        )

    def age(self, person, day):
        self.days_left[person] -= 1
        if self.days_left[person] == 0:
            word, total = self.draw(COURSE, day, person)[1], 0
            for state, share in self.property(person, "next").items():  # noqa: B007
                total += share
                if word < threshold(total):
                    break
            self.enter(person, state, day)

    def in_force(self, action, day, ill_share):
        """Yields each measure's number, its keys, and the days for which it has held."""
        for number, measure in enumerate(self.measures[action]):
            if day >= measure.get("start", 1) and ill_share >= measure.get("threshold", 0):
                measure.setdefault("started", day)
            days = day - measure.get("started", math.inf) + 1
            if 1 <= days <= measure.get("duration", 1 if action == "vaccinate" else math.inf):
                yield number, measure, days

    def complies(self, action, number, person, below):
        return self.draw(COMPLIANCE, ACTIONS.index(action), number, person)[0] < below

    def attend(self, day):
        """Applies the day's measures, and returns each room's visits."""
        ill = [person for person in self.everybody if self.property(person, "ill")]
        ill_share = len(ill) / len(self.everybody)
        closed = {measure["kind"] for _, measure, _ in self.in_force("close", day, ill_share)}
        isolated = {
            person
            for number, measure, _ in self.in_force("isolate", day, ill_share)
            for person in ill
            if self.complies("isolate", number, person, threshold(measure["compliance"]))
        }
        for number, measure, days in self.in_force("vaccinate", day, ill_share):
            below = threshold(measure["coverage"]) * days // measure.get("duration", 1)
            for person in self.everybody:
                if self.complies("vaccinate", number, person, below):
                    self.efficacy.setdefault(person, measure["efficacy"])

        rooms = defaultdict(list)
        for person, room, kind, days, span in self.town.visits:
            if person in isolated or kind in closed:
                room = self.town.homes.get(person)
            if room and WEEKDAYS[(day - 1) % 7] in days:
                rooms[room].append((person, span))
        return rooms

    def time_of_infection(self, day, person, infector, first, end):
        rate = (
            self.disease["transmissibility"]
            * self.property(infector, "infectivity")
            * self.property(person, "susceptibility")
            * (1 - self.efficacy.get(person, 0))
        )
        word = self.draw(CONTACT, day, person, infector, first)[0]

        def is_infected_by(slot):
            return word < threshold(-math.expm1(-rate * ((slot - first + 1) * 5) / 60))

        return next(filter(is_infected_by, range(first, end))) if is_infected_by(end - 1) else None

    def transmit(self, day):
        """Returns (slot, infector, room) for each person who is infected."""
        found = defaultdict(list)
        for room, visits in self.attend(day).items():
            givers = [visit for visit in visits if self.property(visit[0], "infectivity")]
            takers = [visit for visit in visits if self.property(visit[0], "susceptibility")]
            for infector, theirs in givers:
                for person, own in takers:
                    first, end = max(own[0], theirs[0]), min(own[1], theirs[1])
                    if first < end:
                        slot = self.time_of_infection(day, person, infector, first, end)
                        if slot is not None:
                            found[person].append((slot, infector, room))
        return {person: min(infections) for person, infections in found.items()}

    def index_cases(self):
        chosen = set()
        for last in self.everybody[-self.disease["initial_infections"] :]:
            person = self.draw(INDEX_CASE, last)[0] * (last + 1) // 2**32
            chosen.add(last if person in chosen else person)
        return sorted(chosen)

    def end_day(self, day, infected):
        for person in self.everybody:
            if person in infected:
                self.enter(person, self.property(person, "on_infection"), day)
            elif day > 0:
                self.age(person, day)
        counts = [list(self.state.values()).count(state) for state in self.states]
        self.curve.append([day, len(infected), len(self.graph), len(self.efficacy), *counts])

    def run(self):
        """Returns the rows of curve.csv and of infections.csv."""
        names = self.town.persons
        self.graph += [[0, "", names[person], "", "", ""] for person in self.index_cases()]
        self.end_day(0, self.index_cases())

        for day in range(1, self.days + 1):
            infections = self.transmit(day)
            for person in sorted(infections, key=lambda person: (infections[person][0], person)):
                slot, infector, room = infections[person]
                location = self.town.locations[room[0]]
                time = f"{slot // 12:02}:{slot % 12 * 5:02}"
                row = [day, time, names[person], names[infector], location]
                self.graph.append([*row, self.town.kinds[location]])
            self.end_day(day, infections)
        return [[[str(cell) for cell in row] for row in rows] for rows in (self.curve, self.graph)]
