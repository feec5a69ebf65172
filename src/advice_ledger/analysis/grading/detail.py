"""One decision in full, as a page or a plot shows it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.records import Decision, Recommendation
from advice_ledger.results import Result


class Place(StrEnum):
    """Where a grade put a reading."""

    BASELINE = "baseline"
    RESULT = "result"
    UNEXPOSED = "unexposed"
    OUTSIDE = "outside"


@dataclass(frozen=True, kw_only=True, slots=True)
class PlacedReading(Result):
    """`bad` is as the grade saw it, which goes by `value` when the settings have limits."""

    observed_at: datetime
    bad: bool
    value: float | None
    place: Place


@dataclass(frozen=True, kw_only=True, slots=True)
class DecisionDetail(Result):
    """`snapshot` is the latest saved one, or a mere look if there is none. `retraction` is the reason for one.

    `readings` are a page of those that stand now, earliest first. If `more_readings` is set there are
    `earlier_readings` or `later_readings` on other pages. `superseded_by` is the id of a later decision.
    """

    decision: Decision
    recommendation: Recommendation
    snapshot: Snapshot
    stale: bool
    retraction: str | None
    history: tuple[Snapshot, ...]
    readings: tuple[PlacedReading, ...]
    more_readings: bool
    earlier_readings: bool = False
    later_readings: bool = False
    superseded_by: str | None = None
