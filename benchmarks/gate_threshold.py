"""Certified thresholds on real calls, beside MAPIE: python -m benchmarks.gate_threshold FOLDER [DRAWS]

FOLDER holds llm-judges/pairs.csv and cifar10-label-review/pairs.csv. Each set is the population, and labels are
drawn from it with replacement, so a threshold's true risk is known.
"""

import argparse
import csv
import warnings
from pathlib import Path

import numpy as np
from mapie.risk_control import BinaryClassificationController

from advice_ledger.gate import certify_threshold

LABELS = 500
ATTEMPTS, LABELS_AN_ATTEMPT = 20, 100
# The folder, the source, the risk, and the share of cases on which the method should act.
SETS = [
    ("llm-judges", "gpt-4-turbo", 0.15, 0.58),
    ("llm-judges", "gpt-3.5-turbo", 0.15, 0.46),
    ("llm-judges", "mistral-7b-instruct", 0.15, 0.17),
    ("cifar10-label-review", None, 0.02, 0.32),
]


def read_calls(path, source):
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row.get("source") == source]
    correct = [row["engine_judgment"] == row["human_judgment"] for row in rows]
    return np.array([float(row["confidence"]) for row in rows]), np.array(correct)


def ours(confidences, correct, risk, attempt=1):
    return certify_threshold(confidences.tolist(), correct.tolist(), risk, attempt).threshold


def mapie(confidences, correct, risk):
    """Its precision is our share of right acts. It has its default settings, at our 95 % confidence."""
    controller = BinaryClassificationController(
        lambda scores: np.column_stack([1 - scores, scores]), "precision", 1 - risk, confidence_level=0.95
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it found no threshold
        return controller.calibrate(confidences, correct.astype(int)).best_predict_param


def tuned(confidences, correct, risk):
    """The lowest threshold whose error on the labels is within the risk, which promises nothing."""
    order = np.argsort(-confidences)
    within = np.cumsum(~correct[order]) <= risk * np.arange(1, len(order) + 1)
    return confidences[order][within][-1] if within.any() else None


def judge(threshold, confidences, correct, risk):
    """Return the share of the population that a threshold acts on, and whether it is over the risk there."""
    acts = confidences >= (np.inf if threshold is None else threshold)
    return acts.mean(), (~correct[acts]).sum() > risk * acts.sum()


def one_attempt(method, confidences, correct, risk, draws):
    picks = np.random.default_rng(0).integers(len(correct), size=(draws, LABELS))
    thresholds = (method(confidences[each], correct[each], risk) for each in picks)
    return np.mean([judge(each, confidences, correct, risk) for each in thresholds], axis=0)


def many_attempts(confidences, correct, risk, draws, *, counted):
    """Return the share of runs in which any attempt on a growing history was over the risk."""
    picks = np.random.default_rng(1).integers(len(correct), size=(draws, ATTEMPTS * LABELS_AN_ATTEMPT))

    def over(pick, attempt):
        known = pick[: attempt * LABELS_AN_ATTEMPT]
        threshold = ours(confidences[known], correct[known], risk, attempt if counted else 1)
        return judge(threshold, confidences, correct, risk)[1]

    return np.mean([any(over(pick, attempt) for attempt in range(1, ATTEMPTS + 1)) for pick in picks])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("draws", type=int, nargs="?", default=500)
    given = parser.parse_args()
    for folder, source, risk, target in SETS:
        calls = (*read_calls(given.folder / folder / "pairs.csv", source), risk, given.draws)
        print(f"{source or folder}, at a risk of {risk:.0%}, {given.draws} draws of {LABELS} labels")
        found = {method: one_attempt(method, *calls) for method in (ours, mapie, tuned)}
        for method, (acts, over) in found.items():
            print(f"  {method.__name__}: acts on {acts:.1%}, over the risk in {over:.1%}")
        counted, uncounted = (many_attempts(*calls, counted=each) for each in (True, False))
        print(
            f"  over it in any of {ATTEMPTS} attempts: {counted:.1%}, or {uncounted:.1%} if they are not counted"
        )
        met = found[ours][0] >= target - 0.03 and max(found[ours][1], counted) <= 0.05
        print(
            f"  within 3 points of {target:.0%}, and over in at most 5%: {'met' if met else 'MISSED'}",
            flush=True,
        )


if __name__ == "__main__":
    main()
