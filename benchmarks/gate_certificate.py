"""How soon the watch sees drift at each age, and how often it cries wolf: python -m benchmarks.gate_certificate"""

import random
import statistics
import tempfile
from unittest.mock import patch

import numpy as np

from advice_ledger import JudgmentPair, Ledger
from advice_ledger.gate import watch_certificate
from advice_ledger.gate.watch import ALARM_LEVEL, AUDIT_RATE_IN_DOUBT, Bets
from advice_ledger.ledger.gate import proposals

MAX_RISK, AUDIT_RATE = 0.05, 0.05
HEALTHY, DRIFTED = 0.02, 0.15
AGES, RUNS = (0, 500, 2000, 10_000), 400
SOUND_RUNS, SOUND_AUDITS = 10_000, 20_000


def chance_of_audit(bets):
    return AUDIT_RATE_IN_DOUBT if bets.in_doubt else AUDIT_RATE


def acts_until_broken(bets, dice, *, more_in_doubt):
    acts = 0
    while bets.peak < ALARM_LEVEL:
        acts += dice.geometric(chance_of_audit(bets) if more_in_doubt else AUDIT_RATE)
        bets = bets.after(MAX_RISK, correct=dice.random() >= DRIFTED)
    return acts


def drift():
    dice, delays, healthy_acts = np.random.default_rng(0), {age: [] for age in AGES}, 0
    for _ in range(RUNS):
        bets = Bets()
        for age in AGES:
            for correct in (dice.random(age - bets.audits) >= HEALTHY).tolist():
                healthy_acts += 1 / chance_of_audit(bets)
                bets = bets.after(MAX_RISK, correct=correct)
            delays[age].append([acts_until_broken(bets, dice, more_in_doubt=each) for each in (True, False)])
    for age, found in delays.items():
        more, even = map(statistics.median, zip(*found, strict=True))
        print(
            f"after {age:,} healthy audits: a median of {more:,.0f} drifted acts, or {even:,.0f} with no more "
            f"audits in doubt; at most 1,300: {'met' if more <= 1300 else 'MISSED'}"
        )
    print(f"while healthy, {RUNS * AGES[-1] / healthy_acts:.1%} of acts were audited", flush=True)


def false_breaks():
    """The rule written out again for arrays, and checked against the product's on the first run."""
    dice, risks = (
        np.random.default_rng(1),
        MAX_RISK + (1 - MAX_RISK) * np.array([[0.02], [0.05], [0.15], [0.4]]),
    )
    stakes, broken, unstaked, first = np.zeros((4, SOUND_RUNS)), np.zeros(SOUND_RUNS, bool), 1.0, []
    for audit in range(1, SOUND_AUDITS + 1):
        wrong, before, unstaked = dice.random(SOUND_RUNS) < MAX_RISK, unstaked, 1 / np.log2(audit + 4)
        stakes = (stakes + before - unstaked) * np.where(
            wrong, risks / MAX_RISK, (1 - risks) / (1 - MAX_RISK)
        )
        level = stakes.mean(axis=0) + unstaked
        broken |= level >= 20
        first.append(not wrong[0])
    assert np.isclose(watch_certificate(first, MAX_RISK).level, level[0])
    print(
        f"at exactly its risk, {broken.mean():.1%} of {SOUND_RUNS:,} certificates broke within {SOUND_AUDITS:,} "
        f"audits; at most 5%: {'met' if broken.mean() <= 0.05 else 'MISSED'}",
        flush=True,
    )


def through_the_ledger(ledger, healthy_audits=100):
    """The pure rule is given the ledger's own lots, and must say what each ruling's chance of an audit was."""
    said = {"engine_judgment": "yes", "human_judgment": "yes", "confidence": 0.9, "source": "model"}
    ledger.add(*(JudgmentPair(**said) for _ in range(200)))
    assert ledger.gate.certify("p", MAX_RISK, source="model").certified
    dice, bets, drifted = random.Random(0), Bets(), 0
    with patch.object(proposals, "chance", random.Random(1).random):
        while (ruling := ledger.gate.propose("p", "case", "yes", 0.9, source="model")).outcome == "act":
            assert (bets.peak < ALARM_LEVEL, ruling.review_chance) == (True, chance_of_audit(bets))
            drifted += (drifting := bets.audits >= healthy_audits)
            if ruling.audited:
                correct = dice.random() >= (DRIFTED if drifting else HEALTHY)
                ledger.gate.review(ruling.id, human_judgment="yes" if correct else "no")
                bets = bets.after(MAX_RISK, correct=correct)
    assert (ledger.gate.policy("p").watch, bets.peak >= ALARM_LEVEL) == (bets.to_watch(MAX_RISK), True)
    print(f"the ledger agreed with the pure rule on every ruling, and broke after {drifted:,} drifted acts")


def main():
    drift()
    false_breaks()
    with tempfile.TemporaryDirectory() as folder, Ledger.open(f"sqlite:///{folder}/ledger.db") as ledger:
        through_the_ledger(ledger)


if __name__ == "__main__":
    main()
