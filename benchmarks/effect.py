"""How often the effect and a trial find what is not there, and how often they find a halved rate.

    python -m benchmarks.effect [--runs N] [--subjects N] [--seed N]

Each subject has 52 weekly readings, and a bad rate from Beta(6, 14). From a random week on, advice is issued once
2 of its last 4 readings are bad. Someone looks every two weeks. A trial follows each subject for 12 weeks.
"""

import argparse
from datetime import UTC, datetime
from statistics import fmean
from typing import NamedTuple

import numpy

from advice_ledger.analysis.effect.comparing import compare
from advice_ledger.analysis.effect.judging import judge_trial
from advice_ledger.analysis.effect.occasions import DAY, Occasions
from advice_ledger.analysis.effect.settings import EffectSettings
from advice_ledger.analysis.effect.trials import TrialTerms, is_withheld

WEEKS = 52
LOOKS = range(10, WEEKS + 1, 2)
FOLLOW_UP_WEEKS = 12
FEWEST_READINGS = 3
SETTINGS = EffectSettings()
FINDINGS = ("helps", "harms")

SPEC_WORLDS = {
    "coin": "Half, by a coin",
    "season": "80% early and 20% late, under a season",
    "streak": "85% after 4 bad in 8, else 25%",
    "wander": "The same, and each rate wanders",
    "worse": "80% of the truly worse, else 25%",
}
WORLDS = SPEC_WORLDS | {
    "hidden": "85% of those about to improve anyway, else 25%",
    "rare": "90%, by a coin, and bad readings are rare",
}


class Log(NamedTuple):
    """The subjects that were advised, earliest first. `bad[i][w]` counts the bad readings before week `w`."""

    weeks: numpy.ndarray
    shown: numpy.ndarray
    adopted: numpy.ndarray
    bad: numpy.ndarray


def simulate(random, world, subjects, *, factor, terms=None):
    """Adopting multiplies the bad rate by `factor`. Under a trial's `terms`, the withheld cannot adopt."""
    weeks = numpy.arange(WEEKS)
    usual = random.beta(6, 14, subjects)
    rates = numpy.tile(usual[:, None], WEEKS)
    if world == "season":
        rates += 0.15 * numpy.sin(2 * numpy.pi * weeks / WEEKS)
    if world == "wander":
        drift = random.normal(0, 0.1, subjects)
        for week in weeks:
            drift = 0.9 * drift + random.normal(0, 0.1 * (1 - 0.9**2) ** 0.5, subjects)
            rates[:, week] += drift
    luck = random.random((subjects, WEEKS))
    totals = numpy.pad((luck < rates).cumsum(axis=1), ((0, 0), (1, 0)))

    def recent(count):
        return totals[:, weeks] - totals[:, numpy.maximum(weeks - count, 0)]

    due = (recent(4) >= 2) & (weeks >= random.integers(8, 40, subjects)[:, None])
    at = due.argmax(axis=1)
    streak = recent(8)[numpy.arange(subjects), at] >= 4
    improving = random.random(subjects) < 0.5
    chance = {
        "all": 1,
        "coin": 0.5,
        "season": numpy.where(at < WEEKS / 2, 0.8, 0.2),
        "streak": numpy.where(streak, 0.85, 0.25),
        "wander": numpy.where(streak, 0.85, 0.25),
        "worse": numpy.where(usual > 0.3, 0.8, 0.25),
        "hidden": numpy.where(improving, 0.85, 0.25),
        "rare": 0.9,
    }[world]
    shown = numpy.array([terms is None or not is_withheld(terms, str(each)) for each in range(subjects)])
    adopted = shown & (random.random(subjects) < chance)
    scale = numpy.where(adopted, factor, 1) * numpy.where(improving & (world == "hidden"), 0.5, 1)
    if world == "rare":
        scale *= 0.05
    rates = numpy.where(weeks >= at[:, None], rates * scale[:, None], rates)
    totals = numpy.pad((luck < rates).cumsum(axis=1), ((0, 0), (1, 0)))
    order = [each for each in at.argsort(kind="stable") if due[each].any()]
    return Log(*(each[order] for each in (at, shown, adopted, totals)))


def occasions_of(log, treated, ends):
    rows, at = numpy.arange(len(treated)), log.weeks
    earlier, readings = log.bad[rows, at], numpy.maximum(ends - at, 1)
    after = (log.bad[rows, ends] - earlier) / readings
    return Occasions(treated=treated, at=at * 7 * DAY, before=earlier / at, after=after, readings=readings)


def comparison_at(log, look):
    return compare(occasions_of(log, log.adopted, look).take(look - log.weeks >= FEWEST_READINGS), SETTINGS)


def trial_at(log, terms, look):
    ends = log.weeks + FOLLOW_UP_WEEKS
    assigned = occasions_of(log, log.shown, numpy.minimum(ends, look)).take(log.weeks <= look)
    return judge_trial(terms, assigned, int((ends <= look).sum()), SETTINGS)


def measure_comparison(random, world, subjects, runs):
    """Return the shares of runs with a false plain finding, with a false finding, and that find a halved rate."""
    plain, false, found = [], [], []
    for _ in range(runs):
        log = simulate(random, world, subjects, factor=1)
        looks = [comparison_at(log, look) for look in LOOKS]
        plain.append(any(each.plain.finding in FINDINGS for each in looks))
        false.append(any(each.finding in FINDINGS for each in looks))
        log = simulate(random, world, subjects, factor=0.5)
        found.append(any(comparison_at(log, look).finding == "helps" for look in reversed(LOOKS)))
    return fmean(plain), fmean(false), fmean(found)


def measure_trial(random, world, subjects, runs, withhold):
    """Return the shares of runs with a false finding, and that find a halved rate."""
    false, found = [], []
    for _ in range(runs):
        terms = TrialTerms(
            name="trial",
            check_key="check",
            withhold=withhold,
            follow_up_days=7 * FOLLOW_UP_WEEKS,
            started_at=datetime(2026, 1, 1, tzinfo=UTC),
            stopped_at=None,
            draw_salt=random.bytes(16).hex(),
        )
        log = simulate(random, world, subjects, factor=1, terms=terms)
        false.append(any(trial_at(log, terms, look).finding in FINDINGS for look in LOOKS))
        log = simulate(random, world, subjects, factor=0.5, terms=terms)
        found.append(any(trial_at(log, terms, look).finding == "helps" for look in reversed(LOOKS)))
    return fmean(false), fmean(found)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=500, help="runs for each figure (default 500)")
    parser.add_argument("--subjects", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    random, size = numpy.random.default_rng(options.seed), (options.subjects, options.runs)
    print(f"{'Comparison: who adopts':<56}{'plain: false':>14}{'false':>8}{'halved':>8}")
    for world, label in WORLDS.items():
        plain, false, found = measure_comparison(random, world, *size)
        print(f"{label:<56}{plain:>14.1%}{false:>8.1%}{found:>8.1%}", flush=True)
    print(f"{'Trial: who adopts, of those advised':<56}{'withheld':>14}{'false':>8}{'halved':>8}")
    for world, withhold in (
        ("all", 0.5),
        ("all", 0.2),
        ("all", 0.1),
        ("streak", 0.5),
        ("hidden", 0.5),
        ("rare", 0.1),
    ):
        false, found = measure_trial(random, world, *size, withhold)
        print(f"{WORLDS.get(world, 'Everyone'):<56}{withhold:>14.0%}{false:>8.1%}{found:>8.1%}", flush=True)


if __name__ == "__main__":
    main()
