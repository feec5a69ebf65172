"""Placing readings in the windows around a decision."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.records import State

_TICK = timedelta.resolution


class Question(NamedTuple):
    """All that a grade needs to know of a decision and its recommendation."""

    recommendation_id: str
    subject_id: str
    check_key: str
    status: str
    basis: str
    decided_at: datetime
    superseded_at: datetime | None


class Counts(NamedTuple):
    """All that a grade needs to know of the readings. `after` includes `result`, its exposed part."""

    baseline_observations: int = 0
    baseline_bad: int = 0
    result_observations: int = 0
    result_bad: int = 0
    after_observations: int = 0
    after_bad: int = 0
    at_boundary_observations: int = 0
    outside_window_observations: int = 0


class Reading(Protocol):
    @property
    def observed_at(self) -> datetime: ...
    @property
    def state(self) -> str: ...
    @property
    def exposed(self) -> bool | None: ...
    @property
    def value(self) -> float | None: ...


def window_bounds(question: Question, settings: GradeSettings) -> tuple[datetime, datetime]:
    """Return the first instant of the baseline and the last of the post-decision window."""
    first, last = EARLIEST, LATEST
    # Compared in days first, since a long window would overflow the calendar.
    if settings.baseline_days is not None and settings.baseline_days <= (question.decided_at - first).days:
        first = question.decided_at - timedelta(days=settings.baseline_days)
    if settings.result_days is not None and settings.result_days <= (last - question.decided_at).days:
        last = question.decided_at + timedelta(days=settings.result_days)
    if question.superseded_at is not None:
        # A reading at the very instant of a decision belongs to neither side of it.
        last = min(last, question.superseded_at - _TICK)
    return first, last


def is_bad(reading: Reading, settings: GradeSettings) -> bool:
    if reading.value is None or (settings.bad_above is None and settings.bad_below is None):
        return reading.state == State.BAD
    lowest = -math.inf if settings.bad_below is None else settings.bad_below
    highest = math.inf if settings.bad_above is None else settings.bad_above
    return not lowest <= reading.value <= highest


def count_readings(question: Question, readings: Iterable[Reading], settings: GradeSettings) -> Counts:
    first, last = window_bounds(question, settings)
    decided_at, bad_state = question.decided_at, State.BAD
    by_value = settings.bad_above is not None or settings.bad_below is not None
    baseline = baseline_bad = result = result_bad = after = after_bad = at_boundary = outside = 0
    for reading in readings:
        observed_at = reading.observed_at
        bad = is_bad(reading, settings) if by_value else reading.state == bad_state
        if first <= observed_at < decided_at:
            baseline += 1
            baseline_bad += bad
        elif decided_at < observed_at <= last:
            after += 1
            after_bad += bad
            if reading.exposed:
                result += 1
                result_bad += bad
        elif observed_at == decided_at:
            at_boundary += 1
        else:
            outside += 1
    return Counts(baseline, baseline_bad, result, result_bad, after, after_bad, at_boundary, outside)
