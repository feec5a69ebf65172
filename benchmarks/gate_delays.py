"""Outcomes that take time, with and without settle_days: python -m benchmarks.gate_delays [LEDGER_RUNS]

Every act is audited. The runs use the gate's pure functions. The first few also go through a ledger, under a
made-up clock, and must end the same way there.
"""

import itertools
import random
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.gate import certify_threshold, watch_certificate

MAX_RISK = 0.05
RUNS = 2000
SOON, LATE = 7, 30  # days


class Act(NamedTuple):
    day: int
    right: bool
    known_on: int


class World(NamedTuple):
    """With `watching`, a sound certificate should survive. Otherwise learning should certify nothing."""

    failure: str
    watching: bool
    days: int
    acts_a_day: int
    true_risk: float
    wrong_after: int
    right_after: int

    def acts(self, seed):
        draw = random.Random(seed)
        made = (
            (day, draw.random() >= self.true_risk) for day in range(self.days) for _ in range(self.acts_a_day)
        )
        return [
            Act(day, right, day + (self.right_after if right else self.wrong_after)) for day, right in made
        ]


WORLDS = [
    World("a sound certificate breaks", True, 120, 4, 0.04, SOON, LATE),
    World("a true risk of 8% is certified at 5%", False, 38, 10, 0.08, LATE, SOON),
]


def fails(world, acts, settle_days):
    if settle_days is None:
        counted = sorted((act for act in acts if act.known_on < world.days), key=lambda act: act.known_on)
    else:
        counted = [act for act in acts if act.day + settle_days < world.days]
    verdicts = [act.right for act in counted]
    if world.watching:
        return watch_certificate(verdicts, MAX_RISK).broken
    return certify_threshold([0.9] * len(verdicts), verdicts, MAX_RISK).certified


def fails_in_a_ledger(world, acts, settle_days):
    today, ticks, start = 0, itertools.count(), datetime(2026, 1, 1, tzinfo=UTC)
    with Ledger.open("sqlite://") as opened:
        ledger = Ledger(
            replace(opened._context, now=lambda: start + timedelta(today, microseconds=next(ticks)))
        )
        gate, asked = ledger.gate, []
        gate.save_threshold("p", truth="outcome", settle_days=settle_days)
        gate.set_settings("p", {"audit_rate": 1})
        if world.watching:
            past = {
                "engine_judgment": "yes",
                "later_outcome": "yes",
                "judged_at": "2025-01-01",
                "confidence": 0.9,
            }
            ledger.add(*(JudgmentPair(**past, source="model") for _ in range(100)))
            gate.learn("p", MAX_RISK, source="model")
        for today, its_acts in itertools.groupby(acts, key=lambda act: act.day):
            for act, ruling_id in asked:
                if act.known_on == today:
                    gate.review(ruling_id, later_outcome="yes" if act.right else "no")
            asked += [(act, gate.propose("p", "case", "yes", 0.9, source="model").id) for act in its_acts]
        return gate.policy("p").watch.broken if world.watching else gate.learn("p", MAX_RISK).certified


def main():
    checked = int(sys.argv[1]) if sys.argv[1:] else 20
    for world, settle_days in itertools.product(WORLDS, (None, LATE)):
        failed = [fails(world, world.acts(seed), settle_days) for seed in range(RUNS)]
        alike = sum(
            fails_in_a_ledger(world, world.acts(seed), settle_days) == failed[seed] for seed in range(checked)
        )
        print(
            f"settle_days {settle_days}: {world.failure} in {sum(failed) / RUNS:.1%} of {RUNS:,} runs; "
            f"a ledger ends the same way in {alike} of {checked}",
            flush=True,
        )


if __name__ == "__main__":
    main()
