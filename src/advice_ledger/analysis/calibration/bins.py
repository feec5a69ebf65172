"""Bins of confidences and their sums, made so that Python and SQL agree whatever the order of the rows."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from advice_ledger.analysis.accuracy.intervals import wilson

# Confidences are summed as whole billionths. Float sums depend on row order, which a database chooses.
SCALE = 10**9
_Z = 1.6448536269514722  # one-sided 95%


def r4(number: float) -> float:
    """Round to four decimals with halves going up, which `round` does not do."""
    return math.floor(number * 10_000 + 0.5) / 10_000


def wilson_lower_bound(successes: float, trials: int) -> float:
    return wilson(successes / trials, trials, _Z)[0]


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
        if not (self.samples and other.samples):
            return self if self.samples else other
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
        whole = self.samples * SCALE
        return (20_000 * scaled_total + whole) // (2 * whole) / 10_000 if whole else None


@dataclass(frozen=True, slots=True)
class Bins:
    """`edges` has the lowest confidence of each bin but the first. `bounds` are shown, from 0 to 1."""

    edges: tuple[float, ...]
    bounds: tuple[float, ...]

    def index(self, confidence: float) -> int:
        return bisect_right(self.edges, confidence)


def equal_width_bins(count: int) -> Bins:
    return Bins(
        edges=tuple(_first_float_from(Fraction(index, count)) for index in range(1, count)),
        bounds=tuple(r4(index * (1 / count)) for index in range(count + 1)),
    )


def _first_float_from(edge: Fraction) -> float:
    # A confidence is read as the decimal that it prints as: 0.57 is 57/100, 0.3333333333333333 is below 1/3.
    nearest = float(edge)
    return nearest if Fraction(repr(nearest)) >= edge else math.nextafter(nearest, 1)


def equal_count_ranks(samples: int, count: int) -> list[int]:
    """Return where each bin starts among the sorted confidences, counting from 0."""
    return sorted({index * samples // count for index in range(count)}) if samples else []


def equal_count_bins(starts: Iterable[float]) -> Bins:
    """Make bins from the confidences at `equal_count_ranks`. Equal confidences share a bin."""
    edges = tuple(sorted(set(starts))[1:])
    # Not rounded: these edges crowd together, and one of them may be given as a threshold.
    return Bins(edges=edges, bounds=(0.0, *edges, 1.0))
