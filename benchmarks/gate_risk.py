"""How often certified settings exceed their risk: python -m benchmarks.gate_risk [--histories N]"""

import argparse
import statistics
import sys

from advice_ledger.gate import learn_settings
from benchmarks.gate_world import World

# Cases in a history, and the risk to certify.
SCENARIOS = ((1000, 0.05), (4000, 0.05), (4000, 0.02))


def simulate(*, histories, size, max_risk):
    """Return the true act rate and risk of each certified result."""
    world = World(seed=size)
    results = (learn_settings(world.history(size), max_risk, seed) for seed in range(histories))
    return [world.true_rates(learned.settings) for learned in results if learned.certified]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=500)
    histories = parser.parse_args().histories
    kept = True
    for size, max_risk in SCENARIOS:
        rates = simulate(histories=histories, size=size, max_risk=max_risk)
        exceeded = sum(risk > max_risk for _, risk in rates)
        kept &= exceeded <= 0.05 * histories
        act_rate = statistics.fmean(rate for rate, _ in rates) if rates else 0
        print(
            f"{histories} histories of {size:,} cases, max_risk {max_risk:.0%} "
            f"(acting always: {statistics.fmean(risk for *_, risk in World(seed=size).cases):.1%}): "
            f"{len(rates)} certified, {exceeded} over the risk ({exceeded / histories:.1%}), "
            f"mean act rate when certified {act_rate:.1%}"
        )
    sys.exit(0 if kept else "certified settings exceeded their risk in more than 5% of histories")


if __name__ == "__main__":
    main()
