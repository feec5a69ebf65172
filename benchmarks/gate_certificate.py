"""The watched certificate's false alarms and its delay: python -m benchmarks.gate_certificate"""

import itertools
import math
import random
import statistics

from advice_ledger.gate.certificate import ALARM_LEVEL, alarm_level

MAX_RISK = 0.05
ACTS = 5000
RUNS = 10_000


def acts_until_broken(draw, true_risk):
    """Return how many acts it took to break the certificate, or infinity if it survived them all."""
    acts = 0
    for wrong in itertools.count(1):
        # Only a wrong act raises the level, so skip straight to the next one.
        acts += 1 + int(math.log(1 - draw.random()) / math.log(1 - true_risk))
        if acts > ACTS:
            break
        if alarm_level(right=acts - wrong, wrong=wrong, max_risk=MAX_RISK) >= ALARM_LEVEL:
            return acts
    return math.inf


def exact_median(true_risk):
    """Follow every count of wrong acts at once, until half of the probability has broken the certificate."""
    surviving, acts = [1.0], 0
    while sum(surviving) > 0.5:
        acts += 1
        steps = zip([*surviving, 0], [0, *surviving], strict=True)
        surviving = [
            stayed * (1 - true_risk) + erred * true_risk
            for wrong, (stayed, erred) in enumerate(steps)
            if alarm_level(right=acts - wrong, wrong=wrong, max_risk=MAX_RISK) < ALARM_LEVEL
        ]
    return acts, 1 - sum(surviving)


def main():
    draw = random.Random(0)
    for true_risk in (0.05, 0.075, 0.10, 0.15):
        delays = [acts_until_broken(draw, true_risk) for _ in range(RUNS)]
        broken, median = sum(map(math.isfinite, delays)) / RUNS, statistics.median(delays)
        delay = f", after a median of {median:.0f} acts" if math.isfinite(median) else ""
        print(
            f"true risk {true_risk:.1%}: broken within {ACTS:,} acts in {broken:.1%} of {RUNS:,} runs{delay}"
        )
    median, share = exact_median(0.15)
    print(f"true risk 15.0%, computed exactly: a median of {median} acts ({share:.2%} broken by then)")


if __name__ == "__main__":
    main()
