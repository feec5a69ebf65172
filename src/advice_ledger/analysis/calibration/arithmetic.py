"""Rounding, Wilson bounds, and sums that come out the same in any order."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

SCALE = 10**9
"""Confidences are summed as whole billionths. Float sums depend on row order, which a database chooses."""

_Z = 1.6448536269514722  # one-sided 95%


def r4(number: float | Fraction) -> float:
    """Round to four decimals with halves going up, which `round` does not do."""
    return math.floor(number * 10_000 + Fraction(1, 2)) / 10_000


def wilson_lower_bound(successes: float, trials: int) -> float:
    share = successes / trials
    margin = _Z * math.sqrt(share * (1 - share) / trials + _Z**2 / (4 * trials**2))
    return max(0.0, (share + _Z**2 / (2 * trials) - margin) / (1 + _Z**2 / trials))


@dataclass(frozen=True, slots=True)
class Sums:
    """All that calibration needs to know of some samples. The last two are in units of `1 / SCALE`."""

    samples: int = 0
    correct: int = 0
    confidence: int = 0
    squared_error: int = 0

    @classmethod
    def of(cls, confidence: float, *, correct: bool) -> Self:
        scaled = int(confidence * SCALE + 0.5)
        return cls.of_alike(1, confidence=scaled, squares=int(confidence * scaled + 0.5), correct=correct)

    @classmethod
    def of_alike(cls, samples: int, *, confidence: int, squares: int, correct: bool) -> Self:
        """Sum samples that are all correct or all wrong, from their confidences' total and their squares'."""
        if correct:
            return cls(samples, samples, confidence, samples * SCALE - 2 * confidence + squares)
        return cls(samples, 0, confidence, squares)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.samples + other.samples,
            self.correct + other.correct,
            self.confidence + other.confidence,
            self.squared_error + other.squared_error,
        )

    @property
    def overconfidence(self) -> int:
        return self.confidence - self.correct * SCALE

    def mean(self, scaled_total: int) -> float | None:
        """Return a total's rounded mean over these samples, or `None` when there are none."""
        return r4(Fraction(scaled_total, self.samples * SCALE)) if self.samples else None
