"""How often the verdict, the evidence and the effect mislead, in seeded simulations.

    python -m benchmarks.error_rates [--runs N] [--seed N]

Readings are weekly and independent. Advice is issued as soon as 2 of a subject's last 4 readings are bad.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from random import Random
from statistics import fmean, stdev

from advice_ledger.analysis.effect.plain import estimate_effect
from advice_ledger.analysis.evidence import Finding, weigh_evidence
from advice_ledger.analysis.grading import Grade, grade_decision
from advice_ledger.records import Decision, Observation, Recommendation

STEADY_RATES = (0.1, 0.2, 0.3)
SUBJECTS_PER_ARM = 40
READINGS_PER_SIDE = 12

DECIDED_AT = datetime(2026, 1, 1, tzinfo=UTC)
ADVICE = Recommendation(id="advice", subject_id="subject", check_key="check")
ADOPTION = Decision(recommendation_id="advice", status="adopted", decided_at=DECIDED_AT)

Readings = Sequence[bool]  # true is bad


def draw(random: Random, bad_rate: float, count: int) -> list[bool]:
    return [random.random() < bad_rate for _ in range(count)]


def draw_until_advised(random: Random, bad_rate: float, at_least: int = 4) -> list[bool]:
    readings = draw(random, bad_rate, at_least)
    while sum(readings[-4:]) < 2:
        readings += draw(random, bad_rate, 1)
    return readings


@cache
def observation(week: int, bad: bool) -> Observation:
    return Observation(
        subject_id="subject",
        check_key="check",
        observed_at=DECIDED_AT + timedelta(weeks=week),
        state="bad" if bad else "good",
        exposed=week > 0,
    )


def grade(before: Readings, after: Readings) -> Grade:
    weeks = [*enumerate(before, start=-len(before)), *enumerate(after, start=1)]
    return grade_decision(ADOPTION, ADVICE, [observation(week, bad) for week, bad in weeks])


def holding_share(random: Random, runs: int, rate_before: float, rate_after: float, readings: int) -> float:
    """How often the verdict is `holding`, some readings after the advice."""
    grades = (
        grade(draw_until_advised(random, rate_before), draw(random, rate_after, readings))
        for _ in range(runs)
    )
    return fmean(each.verdict == "holding" for each in grades)


@cache
def evidence_finds_change(*counts: int) -> bool:
    return weigh_evidence(*counts).finding is not Finding.INCONCLUSIVE


@cache
def evidence_finds_fall(*counts: int) -> bool:
    return weigh_evidence(*counts).finding is Finding.IMPROVED


@cache
def fisher_finds_fall(baseline_bad: int, baseline_total: int, result_bad: int, result_total: int) -> bool:
    """Fisher's exact test, one-sided, at 5 %."""
    bad = baseline_bad + result_bad
    as_few = sum(
        math.comb(result_total, count) * math.comb(baseline_total, bad - count)
        for count in range(result_bad + 1)
    )
    return as_few <= 0.05 * math.comb(baseline_total + result_total, bad)


def findings(test: Callable[..., bool], before: Readings, after: Readings) -> Iterator[bool]:
    """What a test says when it is repeated after every reading."""
    baseline = sum(before), len(before)
    return (test(*baseline, bad, total) for total, bad in enumerate(accumulate(map(int, after)), start=1))


def false_alarm_share(
    random: Random, runs: int, bad_rate: float, test: Callable[..., bool], *, baseline: int, looks: int
) -> float:
    """How often a test ever fires, though nothing changed."""
    return fmean(
        any(findings(test, draw_until_advised(random, bad_rate, baseline), draw(random, bad_rate, looks)))
        for _ in range(runs)
    )


def found_shares(random: Random, runs: int, readings: int) -> tuple[float, float]:
    """How often a fall from 50 % to 10 % is found at some look, and how often at the last."""
    ever = at_last = 0
    for _ in range(runs):
        before, after = draw_until_advised(random, 0.5, readings)[-readings:], draw(random, 0.1, readings)
        looks = list(findings(evidence_finds_fall, before, after))
        ever += any(looks)
        at_last += looks[-1]
    return ever / runs, at_last / runs


def draw_changes(random: Random, rate_before: float, rate_after: float) -> list[float]:
    return [
        fmean(draw(random, rate_after, READINGS_PER_SIDE))
        - fmean(draw_until_advised(random, rate_before, READINGS_PER_SIDE)[-READINGS_PER_SIDE:])
        for _ in range(SUBJECTS_PER_ARM)
    ]


def credited_shares(
    random: Random, runs: int, rate_before: float, *, adopted: float, dismissed: float
) -> tuple[float, float]:
    """How often advice is credited by the adopters' before and after alone, and how often by the effect."""
    naive = helps = 0
    for _ in range(runs):
        arms = {
            "adopted": draw_changes(random, rate_before, adopted),
            "dismissed": draw_changes(random, rate_before, dismissed),
        }
        changes = [{"status": status, "change": change} for status, arm in arms.items() for change in arm]
        naive += fmean(arms["adopted"]) + 2 * stdev(arms["adopted"]) / math.sqrt(SUBJECTS_PER_ARM) < 0
        helps += estimate_effect(changes).finding == "helps"
    return naive / runs, helps / runs


def simulate(random: Random, runs: int) -> Iterator[tuple[str, float]]:
    for rate in STEADY_RATES:
        yield f"Useless advice at {rate:.0%} bad: holding after 4", holding_share(random, runs, rate, rate, 4)
    for readings in (26, 52):
        yield f"50% falls to 10%: holding after {readings}", holding_share(random, runs, 0.5, 0.1, readings)
    for name, test in (("Fisher's test", fisher_finds_fall), ("the evidence", evidence_finds_change)):
        for rate in (*STEADY_RATES, 0.5):
            share = false_alarm_share(random, runs, rate, test, baseline=12, looks=104)
            yield f"No change at {rate:.0%} bad, 104 looks: {name} ever fires", share
    for readings in (26, 52):
        ever, at_last = found_shares(random, runs, readings)
        yield f"50% falls to 10%, {readings} a side: improved at some look", ever
        yield f"50% falls to 10%, {readings} a side: improved at the last look", at_last
    naive, helps = credited_shares(random, runs, 0.4, adopted=0.2, dismissed=0.2)
    yield "A season takes 40% to 20%: before and after credits useless advice", naive
    yield "A season takes 40% to 20%: the effect credits useless advice", helps
    _, helps = credited_shares(random, runs, 0.4, adopted=0.2, dismissed=0.4)
    yield "Advice takes 40% to 20%: the effect credits it", helps


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=5000, help="runs for each figure (default 5000)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    for label, share in simulate(Random(options.seed), options.runs):
        print(f"{label:<70}{share:>8.2%}", flush=True)


if __name__ == "__main__":
    main()
