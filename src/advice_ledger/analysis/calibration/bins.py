"""Bins as a list of edges, so that Python and SQL place a confidence by comparison alone."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from advice_ledger.analysis.calibration.arithmetic import r4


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
