"""The gate's speed, as ratios within one run: python -m benchmarks.gate_speed"""

import math
import random
from bisect import bisect_left

from advice_ledger.gate import Evidence, Gate, learn_settings
from benchmarks.gate_world import POLICY, World
from benchmarks.timing import median_seconds

CALLS = 1000
CASE = {
    "n": 40,
    "density": 0.6,
    "density_cutoff": 0.08,
    "degree": 23.4,
    "agreement": 0.7,
    "support": 0.8,
    "score": 0.3,
}


def bare_checks(n, density, cutoff, degree, agreement, support, score, sorted_scores):
    """The four checks' arithmetic and nothing else, at its fastest: the scores come sorted."""
    width = min(0.5, math.log(5) / math.log(n) ** 2) if n >= 2 else 0.5
    p = (1 + len(sorted_scores) - bisect_left(sorted_scores, score)) / (len(sorted_scores) + 1)
    strong = degree * max(agreement, 0) ** 2 > 1.05
    return strong and width < 0.5 and abs(density - cutoff) > width and p > 0.1 and support >= 0.5


def repeated(side):
    """One call is too short to time."""

    def calls():
        for _ in range(CALLS):
            side()

    return calls


def time_deciding():
    draw, gate = random.Random(0), Gate.from_policy(POLICY)
    few, many = ([draw.random() for _ in range(count)] for count in (200, 100_000))
    small, large = (Evidence(**CASE, calibration_scores=scores) for scores in (few, many))
    learned_few, learned_many = (
        gate.with_settings({"calibration_scores": {"block": each}}) for each in (few, many)
    )
    arguments, start, unsorted = (*CASE.values(), sorted(few)), gate.start, CASE | {"calibration_scores": few}
    sides = {
        "bare arithmetic, 200 scores": lambda: bare_checks(*arguments),
        "decide, 200 scores": lambda: gate.decide(start, "block", small),
        "decide, 100,000 scores": lambda: gate.decide(start, "block", large),
        "decide from a mapping, 200 scores in the settings": lambda: learned_few.decide(start, "block", CASE),
        "decide from a mapping, 100,000 in the settings": lambda: learned_many.decide(start, "block", CASE),
        "decide from a mapping with a list of 200 scores": lambda: gate.decide(start, "block", unsorted),
        "decide and write every check's words": lambda: gate.decide(start, "block", small).to_dict(),
    }
    seconds = median_seconds({name: repeated(side) for name, side in sides.items()}, rounds=31)
    bare, decide, decide_many, *_ = seconds.values()
    for name, each in seconds.items():
        print(f"{name}: {each / CALLS * 1e6:.2f} us, {each / bare:.1f} times bare")
    print(f"decide / bare: {decide / bare:.2f} (target 5)")
    print(f"100,000 scores / 200: {decide_many / decide:.2f} (target 2)")


def time_learning():
    short, long = (World(seed=0, size=size).history(size) for size in (10_000, 100_000))
    sides = {"short": lambda: learn_settings(short, 0.05), "long": lambda: learn_settings(long, 0.05)}
    small, large = median_seconds(sides, rounds=5).values()
    print(f"learning: {small:.2f} s from 10,000 cases, {large:.2f} s from 100,000")
    print(f"100,000 cases / 10,000: {large / small:.1f} (target 12)")


if __name__ == "__main__":
    time_deciding()
    time_learning()
