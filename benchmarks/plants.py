"""False findings, power and the stated saving, on logs of failures with advice that recurs.

    python -m benchmarks.plants [--runs N] [--seed N] [WORLD]...

A plant has 100 machines and runs for a year. Failures are Poisson, with daily rates from a gamma of shape 3 and
mean 0.05. An alert comes on 25% of days with a failure and 1.2% of the others, and adopting it changes the rate for
28 days. Each plant is imported into a real ledger, as one check, and someone looks every two weeks.
"""

import argparse
import csv
import math
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy

from advice_ledger import GradePolicy, Ledger
from advice_ledger.analysis.effect.differences import compare_groups
from advice_ledger.analysis.effect.occasions import to_ticks
from advice_ledger.ledger.comparisons import Comparer
from advice_ledger.ledger.measuring import Measurer
from advice_ledger.ledger.trial_results import load_result
from advice_ledger.store.grades.settings import load_meanings

START, YEAR, FOLLOW_UP_DAYS, DECIDE_DAYS = datetime(2025, 1, 1, tzinfo=UTC), 365, 28, 3
LOOKS = [START + timedelta(days=day) for day in range(YEAR, FOLLOW_UP_DAYS, -14)]  # the last comes first
SITES, PLANNED, SITE = 10, 150, "metadata.site"
PLANTS_A_LEDGER = 50
FINDINGS = ("helps", "harms")
WORLDS = {
    "coin": "Half, by a coin",
    "season": "80% early and 20% late, under a season of 50%",
    "streak": "85% after 2 failures in 14 days, else 25%",
    "wander": "The same, and each machine's rate wanders",
    "worse": "80% of the truly worse machines, else 25%",
    "all": "All of these together, with their odds multiplied",
    "ignored": "By streak, within 2 days or never (decide_days)",
    "groups": f"By streak, in any of {SITES} groups of 30 machines",
    "trial": f"A trial planned for {PLANNED} of 200 machines",
    "averaged": "All of these together, with their chances averaged",
}
MACHINES = {"groups": 300, "trial": 200}


class Plant(NamedTuple):
    """The columns are by day and machine. `avoided` is how many failures adopting is expected to have spared."""

    failures: numpy.ndarray
    alerts: numpy.ndarray
    adopted: numpy.ndarray
    delays: numpy.ndarray
    avoided: float


def simulate(random, world, plants, factor):
    shape = (plants, MACHINES.get(world, 100))
    usual, drift = random.gamma(3, 0.05 / 3, shape), random.normal(0, 0.5, shape)
    failures, alerts, adopted = (numpy.zeros((YEAR, *shape), dtype=kind) for kind in (numpy.int8, bool, bool))
    delays = random.integers(0, DECIDE_DAYS if world == "ignored" else 1, (YEAR, *shape), dtype=numpy.int8)
    covered, avoided = numpy.zeros((YEAR + 2 * FOLLOW_UP_DAYS, *shape), dtype=bool), numpy.zeros(plants)
    for day in range(YEAR):
        rates = usual
        if world in ("season", "all", "averaged"):
            rates = rates * (1 + 0.5 * numpy.sin(2 * numpy.pi * day / YEAR))
        if world in ("wander", "all", "averaged"):
            drift = 0.98 * drift + random.normal(0, 0.5 * (1 - 0.98**2) ** 0.5, shape)
            rates = rates * numpy.exp(drift - 0.5**2 / 2)
        avoided += (rates * (1 - factor) * covered[day]).sum(axis=1)
        failures[day] = random.poisson(numpy.where(covered[day], rates * factor, rates))
        alerts[day] = random.random(shape) < numpy.where(failures[day] > 0, 0.25, 0.012)
        if world == "trial":
            alerts[day] &= ~alerts[:day].any(axis=0)
        chances = {
            "season": 0.8 if day < YEAR / 2 else 0.2,
            "streak": numpy.where(failures[max(day - 13, 0) : day + 1].sum(axis=0) >= 2, 0.85, 0.25),
            "worse": numpy.where(usual > 0.05, 0.8, 0.25),
        }
        odds = math.prod(chance / (1 - chance) for chance in chances.values())
        chances |= {
            "coin": 0.5,
            "trial": 0.5,
            "all": odds / (1 + odds),
            "averaged": sum(chances.values()) / 3,
        }
        adopted[day] = alerts[day] & (random.random(shape) < chances.get(world, chances["streak"]))
        for plant, machine in numpy.argwhere(adopted[day]):
            first = day + 1 + int(delays[day, plant, machine])
            covered[first : first + FOLLOW_UP_DAYS, plant, machine] = True
    columns = failures, alerts, adopted, delays
    return [Plant(*(each[:, plant] for each in columns), avoided[plant]) for plant in range(plants)]


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(), *rows])
    return path


@contextmanager
def ledger_of(world, plants):
    """Failures are at noon and alerts in the evening. In a trial, everyone who is advised adopts."""
    days = [(START + timedelta(days=day)).date() for day in range(YEAR + DECIDE_DAYS)]
    events, advice, decisions = [], [], []
    with tempfile.TemporaryDirectory() as name, Ledger.open(f"sqlite:///{name}/plants.db") as ledger:
        for number, plant in enumerate(plants):
            check, arms = str(number), []
            for day, machine in numpy.argwhere(plant.failures).tolist():
                events += [(machine, check, f"{days[day]}T12:00Z")] * plant.failures[day, machine]
            for day, machine in numpy.argwhere(plant.alerts).tolist():
                id, adopted, at = (
                    f"{check}-{day}-{machine}",
                    plant.adopted[day, machine],
                    f"{days[day]}T20:00Z",
                )
                arms.append((machine, not adopted, at))
                advice.append((id, machine, check, at, machine % SITES))
                if adopted or world != "ignored":
                    then = f"{days[day + int(plant.delays[day, machine])]}T20:00Z"
                    decisions.append((id, id, "adopted" if adopted else "dismissed", then))
            if world == "trial":
                terms = {"withhold": 0.5, "follow_up_days": FOLLOW_UP_DAYS, "planned_subjects": PLANNED}
                ledger.trials.start(check, check_key=check, **terms)
                path = write_csv(Path(name, "arms.csv"), "subject_id withheld assigned_at", arms)
                ledger.trials.import_assignments(check, path)
        meaning = {"measure": "events", "follow_up_days": FOLLOW_UP_DAYS}
        ledger.settings.set(meaning | ({"decide_days": DECIDE_DAYS} if world == "ignored" else {}))
        ledger.import_files(
            write_csv(Path(name, "observations.csv"), "subject_id check_key observed_at", events),
            write_csv(Path(name, "recommendations.csv"), "id subject_id check_key proposed_at site", advice),
            write_csv(Path(name, "decisions.csv"), "id recommendation_id status decided_at", decisions),
        )
        yield ledger


def looks_at(connection, world, check):
    """Yield the results at each look, the last look first. They are those of `answers`, without its charts."""
    measurer, meanings = Measurer(connection, GradePolicy()), load_meanings(connection, {})
    comparer = Comparer(measurer, meanings, LOOKS[0], with_curves=False)
    if world == "trial":
        [terms] = (each for each in comparer.trials if each.name == check)
        settings = meanings.for_check(check)
        yield from ([load_result(measurer, terms, settings, look, with_curve=False)] for look in LOOKS)
        return
    by = SITE if world == "groups" else None
    choices = comparer.load([check], by)[check].in_order()
    for comparer.now in map(to_ticks, LOOKS):
        whole, *groups = comparer.for_check(check, choices.take(choices.at <= comparer.now), by)
        yield groups or [whole]


def each_plant(random, world, runs, factor):
    for start in range(0, runs, PLANTS_A_LEDGER):
        plants = simulate(random, world, min(PLANTS_A_LEDGER, runs - start), factor)
        with ledger_of(world, plants) as ledger, ledger._context.database.reading() as connection:
            for number, plant in enumerate(plants):
                yield plant, looks_at(connection, world, str(number))


def measure_useless(random, world, runs):
    """Return the share of runs with a finding at some look, and of those where groups are said to differ."""
    false, differing = [], []
    for _, looks in each_plant(random, world, runs, 1):
        seen = list(looks)
        false.append(any(each.finding in FINDINGS for results in seen for each in results))
        differing.append(any(compare_groups(dict(enumerate(results)))[0] for results in seen))
    return fmean(false), fmean(differing)


def measure_halved(random, world, runs):
    """Return the share of runs with a finding at some look, and how the year's stated saving fits the true one.

    That is their ratio, and the share of stated ranges that hold the truth. Both are for one adoption, since the
    latest are not yet stated.
    """
    found, stated, true, holds = [], [], [], []
    for plant, looks in each_plant(random, world, runs, 0.5):
        last = next(looks)
        found.append(helps(last) or any(map(helps, looks)))
        each_adoption = plant.avoided / plant.adopted.sum()
        for savings in filter(None, (each.savings for each in last)):
            stated.append(savings.avoided)
            true.append(each_adoption * savings.adoptions)
            holds.append(savings.avoided_interval[0] <= true[-1] <= savings.avoided_interval[1])
    return fmean(found), sum(stated) / sum(true), fmean(holds)


def helps(results):
    return any(each.finding == "helps" for each in results)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("worlds", nargs="*", metavar="WORLD", help=f"any of {', '.join(WORLDS)} (all)")
    parser.add_argument("--runs", type=int, default=300, help="runs for each figure (default 300)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(f"{'Who adopts':<52}{'false':>8}{'halved':>8}{'stated/true':>13}{'in range':>10}")
    for world in options.worlds or WORLDS:
        random = numpy.random.default_rng([options.seed, list(WORLDS).index(world)])
        false, differing = measure_useless(random, world, options.runs)
        found, ratio, holds = measure_halved(random, world, options.runs)
        print(f"{WORLDS[world]:<52}{false:>8.1%}{found:>8.1%}{ratio:>13.2f}{holds:>10.0%}", flush=True)
        if world == "groups":
            print(f"{'  The groups are said to differ':<52}{differing:>8.1%}", flush=True)


if __name__ == "__main__":
    main()
