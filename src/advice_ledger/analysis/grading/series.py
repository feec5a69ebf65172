"""Counting the windows of many grades on one series, without going through its readings for each."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sortedcontainers import SortedList

from advice_ledger.analysis.grading.rule import Counts, Question, Reading, is_bad, window_bounds
from advice_ledger.analysis.grading.settings import GradeSettings


class SortedSeries:
    """Readings in order of time. `count` gives what `count_readings` would, in logarithmic time."""

    def __init__(self, settings: GradeSettings) -> None:
        self._settings = settings
        # The instants of all readings, the bad ones, the exposed ones, and those that are both.
        self._instants = [SortedList() for _ in range(4)]

    def add(self, readings: Sequence[Reading]) -> None:
        for instants, new in zip(self._instants, self._sort_out(readings), strict=True):
            instants.update(new)

    def remove(self, readings: Sequence[Reading]) -> None:
        for instants, gone in zip(self._instants, self._sort_out(readings), strict=True):
            for instant in gone:
                instants.remove(instant)

    def count(self, question: Question) -> Counts:
        first, last = window_bounds(question, self._settings)
        decided_at, everything = question.decided_at, self._instants[0]
        baseline, baseline_bad = (
            each.bisect_left(decided_at) - each.bisect_left(first) for each in self._instants[:2]
        )
        after, after_bad, result, result_bad = (
            each.bisect_right(last) - each.bisect_right(decided_at) for each in self._instants
        )
        at_boundary = everything.count(decided_at)
        outside = len(everything) - baseline - after - at_boundary
        return Counts(baseline, baseline_bad, result, result_bad, after, after_bad, at_boundary, outside)

    def _sort_out(self, readings: Sequence[Reading]) -> Iterable[list[datetime]]:
        bad = [each for each in readings if is_bad(each, self._settings)]
        exposed = ([each for each in kind if each.exposed] for kind in (readings, bad))
        return ([each.observed_at for each in kind] for kind in (readings, bad, *exposed))
