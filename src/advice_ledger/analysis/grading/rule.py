"""The verdict: place the readings in windows around a decision, count them, and apply a rule with floors."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cache
from typing import Literal, NamedTuple, Protocol

from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.records import Basis, State
from advice_ledger.text import is_blank

_TICK = timedelta.resolution
# Raise this when the same readings and settings could give another grade. Every head then turns stale.
RULES_VERSION = 1


class Question(NamedTuple):
    """All that a grade needs to know of a decision and its recommendation."""

    recommendation_id: str
    subject_id: str
    check_key: str
    status: str
    basis: str
    decided_at: datetime
    superseded_at: datetime | None

    @property
    def series(self) -> tuple[str, str]:
        return self.subject_id, self.check_key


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


class Verdict(StrEnum):
    HOLDING = "holding"
    NOT_HOLDING = "not-holding"
    REFUSED = "refused"


VerdictLike = Verdict | Literal["holding", "not-holding", "refused"]


class Refusal(StrEnum):
    MISMATCH = "decision_recommendation_mismatch"
    NO_CHECK_KEY = "no_gradeable_check_key"
    BASIS = "basis_not_gradeable"
    BASELINE = "baseline_below_minimum"
    NO_NEGATIVE_SIGNAL = "baseline_lacks_negative_signal"
    RESULT = "result_below_minimum"
    EXPOSED_RESULT = "exposed_result_below_minimum"


STRUCTURAL = frozenset({Refusal.MISMATCH, Refusal.NO_CHECK_KEY, Refusal.BASIS})


class Rule(StrEnum):
    """The part of the rule that settled a verdict."""

    STRUCTURE = "not_gradeable"
    FLOORS = "too_few_readings"
    COUNT = "bad_count_reached"
    RATE = "bad_rate_rose"
    COUNT_AND_RATE = "bad_count_reached_and_rate_rose"
    WITHIN_LIMITS = "within_limits"


class Judgment(NamedTuple):
    verdict: Verdict
    refusal_codes: tuple[Refusal, ...]
    would_be_verdict: Verdict


# There are few, and a regrade that shares them leaves the garbage collector less to visit.
_judgment = cache(Judgment)


def structural_refusals(question: Question, settings: GradeSettings) -> tuple[Refusal, ...]:
    """Return the reasons for which no reading could make this gradeable."""
    codes: tuple[Refusal, ...] = (Refusal.NO_CHECK_KEY,) if is_blank(question.check_key) else ()
    if settings.require_observed_basis and question.basis == Basis.MODEL_PROPOSED:
        codes += (Refusal.BASIS,)
    return codes


def refuse(codes: tuple[Refusal, ...]) -> Judgment:
    return _judgment(Verdict.REFUSED, codes, Verdict.REFUSED)


def judge(counts: Counts, settings: GradeSettings) -> Judgment:
    codes = _floors_missed(counts, counts.result_observations, settings)
    if codes and _floors_missed(counts, counts.after_observations, settings):
        return refuse(codes)
    would_be = _verdict(counts, counts.after_bad, counts.after_observations, settings)
    if codes:
        return _judgment(Verdict.REFUSED, codes, would_be)
    return _judgment(_verdict(counts, counts.result_bad, counts.result_observations, settings), (), would_be)


def deciding_rule(counts: Counts, judgment: Judgment, settings: GradeSettings) -> Rule:
    if judgment.refusal_codes:
        return Rule.STRUCTURE if judgment.refusal_codes[0] in STRUCTURAL else Rule.FLOORS
    rose = _rate_rose(counts, counts.result_bad, counts.result_observations)
    if counts.result_bad >= settings.refute_threshold:
        return Rule.COUNT_AND_RATE if rose else Rule.COUNT
    return Rule.RATE if rose else Rule.WITHIN_LIMITS


def _floors_missed(counts: Counts, exposed: int, settings: GradeSettings) -> tuple[Refusal, ...]:
    codes: tuple[Refusal, ...] = ()
    if counts.baseline_observations < settings.min_baseline_observations:
        codes += (Refusal.BASELINE,)
    if counts.baseline_bad < settings.min_baseline_bad_observations:
        codes += (Refusal.NO_NEGATIVE_SIGNAL,)
    if counts.after_observations < settings.min_result_observations:
        codes += (Refusal.RESULT,)
    if exposed < settings.min_exposed_result_observations:
        codes += (Refusal.EXPOSED_RESULT,)
    return codes


def _verdict(counts: Counts, bad: int, observations: int, settings: GradeSettings) -> Verdict:
    refuted = bad >= settings.refute_threshold or _rate_rose(counts, bad, observations)
    return Verdict.NOT_HOLDING if refuted else Verdict.HOLDING


def _rate_rose(counts: Counts, bad: int, observations: int) -> bool:
    # In whole numbers: two rates can differ by less than their rounding.
    return bad * counts.baseline_observations > counts.baseline_bad * observations
