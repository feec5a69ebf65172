"""A made-up population of cases in which each one's chance of a wrong proposal is known."""

import math
import random

from advice_ledger.gate import Evidence, Gate, PastCase

POLICY = "test(block) ; act(block) | test(approve) ; act(approve)"


class World:
    """Errors are likelier where support is thin, agreement weak or the score high, and never impossible."""

    def __init__(self, seed, size=2000):
        self._random = random.Random(seed)
        self.cases = [self._make_case() for _ in range(size)]

    def history(self, size):
        return [
            PastCase(evidence=evidence, action=action, correct=self._random.random() >= risk)
            for evidence, action, risk in self._random.choices(self.cases, k=size)
        ]

    def true_rates(self, settings):
        """Return the exact act rate, and the exact risk among acts, over the whole population."""
        gate = Gate.from_policy(POLICY, settings)
        risks = [
            risk
            for evidence, action, risk in self.cases
            if gate.decide(gate.start, action, evidence).outcome == "act"
        ]
        return len(risks) / len(self.cases), sum(risks) / max(len(risks), 1)

    def _make_case(self):
        draw = self._random
        n, density = draw.randint(4, 120), draw.uniform(0.05, 0.9)
        agreement, support, score = draw.betavariate(3, 2), draw.betavariate(4, 1.5), draw.betavariate(1.5, 4)
        evidence = Evidence(
            n=n,
            density=density,
            density_cutoff=0.08,
            degree=density * (n - 1),
            agreement=agreement,
            support=support,
            score=score,
        )
        log_odds = 1.2 - 5 * support - 2.5 * agreement + 3 * score
        return evidence, draw.choice(("block", "approve")), 1 / (1 + math.exp(-log_odds))
