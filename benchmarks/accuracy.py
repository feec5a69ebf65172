"""How often the intervals of `accuracy` hold the truth: python -m benchmarks.accuracy [DRAWS]

Each data set is taken as an engine's calls, and labels are revealed as a sample or a gate would reveal them. The
counted calls go to the function that `Ledger.accuracy` hands its own to.
"""

import csv
import sys
from bisect import bisect_right
from collections import Counter

import numpy as np

from advice_ledger.analysis.accuracy.calls import BAND_EDGES, CallCell, Stratum
from advice_ledger.analysis.accuracy.estimate import report_accuracy
from advice_ledger.analysis.accuracy.intervals import wilson
from advice_ledger.analysis.breakdown import Breakdown
from advice_ledger.analysis.calibration.pairs import Label
from tests.support.shared import DATA

SAMPLE_SIZE = 100
LEAST_COVERAGE = 0.93
STRATA = Stratum(samples=(1,)), Stratum(gate="hold"), Stratum(gate="act", audited_at_random=True), Stratum()
SAMPLED, HELD, ACTED, UNRECORDED = range(4)


def public_engines():
    """Return each engine's confidences, and whether people agreed with it."""
    rows = {}
    for folder in ("llm-judges", "cifar10-label-review"):
        with (DATA / folder / "pairs.csv").open() as stream:
            for row in csv.DictReader(stream):
                agreed = row["engine_judgment"] == row["human_judgment"]
                rows.setdefault(row.get("source", "CIFAR-10"), []).append((float(row["confidence"]), agreed))
    return {name: tuple(map(np.array, zip(*own, strict=True))) for name, own in rows.items()}


def made_up_engine(calls=2000):
    dice = np.random.default_rng(0)
    confidences = 1 - 0.5 * dice.random(calls) ** 2
    return confidences, dice.random(calls) < confidences


def random_sample(dice, confidences, stratum=SAMPLED):
    """Return each call's stratum, and whether it has a label."""
    return np.full(len(confidences), stratum), dice.permutation(len(confidences)) < SAMPLE_SIZE


def own_sample(dice, confidences):
    return random_sample(dice, confidences, UNRECORDED)


def holds_and_audits(dice, confidences, held=0.4, audit_rate=0.1):
    holds = confidences < np.quantile(confidences, held)
    return np.where(holds, HELD, ACTED), holds | (dice.random(len(confidences)) < audit_rate)


def few_audits(dice, confidences):
    return holds_and_audits(dice, confidences, held=0.1, audit_rate=0.03)


DESIGNS = {
    "random sample of 100": random_sample,
    "the same, unrecorded": own_sample,
    "40 % held, 10 % audited": holds_and_audits,
    "10 % held, 3 % audited": few_audits,
}


def simulate(confidences, correct, design, draws):
    """Return our coverage, our mean width over Wilson's on the same labels, and Wilson's coverage."""
    dice, truth = np.random.default_rng(1), correct.mean()
    bands = [bisect_right(BAND_EDGES, each) for each in confidences]
    intervals = []
    for _ in range(draws):
        strata, labelled = design(dice, confidences)
        counts = Counter(zip(strata.tolist(), labelled.tolist(), bands, correct.tolist(), strict=True))
        cells = [
            CallCell(
                calls, right if seen else None, STRATA[stratum], seen and STRATA[stratum].is_random, band
            )
            for (stratum, seen, band, right), calls in counts.items()
        ]
        found = report_accuracy(cells, (), Label.AGREEMENT, Breakdown()).overall
        intervals.append((found.interval, wilson(found.correct / found.labelled, found.labelled)))
    low, high = np.moveaxis(np.array(intervals), 2, 0)
    covered, widths = ((low <= truth) & (truth <= high)).mean(axis=0), (high - low).mean(axis=0)
    return covered[0], widths[0] / widths[1], covered[1]


def main(draws=1000):
    engines = (public_engines() if DATA.is_dir() else {}) | {"made-up": made_up_engine()}
    print(
        f"{draws:,} draws. Targets: coverage {LEAST_COVERAGE:.0%}; for a random sample, narrower than Wilson's."
    )
    print(f"{'Engine':<21}{'Labels':<25}{'Coverage':>9}{'Width':>7}{'Unweighted':>12}")
    missed = False
    for name, engine in engines.items():
        for title, design in DESIGNS.items():
            coverage, width, unweighted = simulate(*engine, design, draws)
            missed |= coverage < LEAST_COVERAGE or (design is random_sample and width >= 1)
            print(f"{name:<21}{title:<25}{coverage:9.1%}{width:7.2f}{unweighted:12.1%}")
    sys.exit("A target was missed." if missed else 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
