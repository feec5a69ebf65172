"""Outcomes that take time, with and without settle_days: python -m benchmarks.gate_delays [RUNS]

Each run goes through a ledger in memory, under a made-up clock. Every act is audited.
"""

import random
import sys
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from advice_ledger import JudgmentPair, Ledger

MAX_RISK = 0.05
SOON, LATE = 7, 30  # days


class World:
    """A policy whose proposals' outcomes arrive some days after them."""

    def __init__(self, ledger, seed, settle_days):
        self.draw, self.day, self.due = random.Random(seed), 0, defaultdict(list)
        self.ledger = Ledger(replace(ledger._context, now=self.now))
        self.gate = self.ledger.gate
        self.gate.save_threshold("p", truth="outcome", settle_days=settle_days)
        self.gate.set_settings("p", {"audit_rate": 1})

    def now(self):
        return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=self.day)

    def run(self, days, *, a_day, true_risk, wrong_after, right_after):
        for _ in range(days):
            for ruling_id, outcome in self.due.pop(self.day, ()):
                self.gate.review(ruling_id, later_outcome=outcome)
            for _ in range(a_day):
                ruling = self.gate.propose("p", "case", "yes", 0.9, source="model")
                wait, outcome = (
                    (wrong_after, "no") if self.draw.random() < true_risk else (right_after, "yes")
                )
                self.due[self.day + wait].append((ruling.id, outcome))
            self.day += 1
        self.day -= 1


def breaks_a_sound_certificate(world):
    past = {"engine_judgment": "yes", "later_outcome": "yes", "judged_at": "2025-01-01", "confidence": 0.9}
    world.ledger.add(*(JudgmentPair(**past, source="model") for _ in range(100)))
    assert world.gate.learn("p", MAX_RISK, source="model").certified
    world.run(60, a_day=4, true_risk=0.04, wrong_after=SOON, right_after=LATE)
    return world.gate.policy("p").watch.broken


def certifies_too_high_a_risk(world):
    world.run(40, a_day=10, true_risk=0.08, wrong_after=LATE, right_after=SOON)
    return world.gate.learn("p", MAX_RISK).certified


@contextmanager
def fresh_ledger(template):
    """Work inside a transaction that is rolled back, which is quicker than setting a ledger up."""
    with template._context.database._connect() as connection:
        yield template.within(connection)
        connection.rollback()


def main():
    runs = int(sys.argv[1]) if sys.argv[1:] else 200
    with Ledger.open("sqlite://") as template:
        template.upgrade()
        for simulate in (breaks_a_sound_certificate, certifies_too_high_a_risk):
            for settle_days in (None, LATE):
                failures = 0
                for seed in range(runs):
                    with fresh_ledger(template) as ledger:
                        failures += simulate(World(ledger, seed, settle_days))
                name = simulate.__name__.replace("_", " ")
                print(
                    f"settle_days {settle_days}: {name} in {failures / runs:.1%} of {runs} runs", flush=True
                )


if __name__ == "__main__":
    main()
