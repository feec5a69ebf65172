"""One decision in full: its snapshots, what led to each, and the readings around it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.grade import Grade, build_grade, question_of
from advice_ledger.analysis.grading.rule import Reading, count_readings, is_bad
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.grading.snapshot import Snapshot, explain_change
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.grades import assess_decisions
from advice_ledger.records import Decision, Kind, Recommendation
from advice_ledger.results import Result
from advice_ledger.store.grades.heads import Head, load_head
from advice_ledger.store.grades.readings import VersionedReading, load_changes, load_nearest
from advice_ledger.store.grades.settings import settings_id
from advice_ledger.store.grades.snapshots import load_snapshots
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import to_record

if TYPE_CHECKING:
    from sqlalchemy import Connection

READINGS_A_SIDE = 60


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

    `readings` are those that the snapshot saw, earliest first. Only the nearest to the decision are there if
    `more_readings` is set.
    """

    decision: Decision
    recommendation: Recommendation
    snapshot: Snapshot
    stale: bool
    retraction: str | None
    history: tuple[Snapshot, ...]
    readings: tuple[PlacedReading, ...]
    more_readings: bool


def load_history(connection: "Connection", decision_id: str) -> list[Snapshot]:
    stored = load_snapshots(connection, decision_id)
    if not stored:
        revisions.require_rows(connection, Kind.DECISIONS, (decision_id,))
    since = min((saved.series_version for saved, _ in stored), default=0)
    readings_of = cache(partial(load_changes, connection, since=since))
    made = [(saved.series_version, saved.to_snapshot(settings)) for saved, settings in stored]
    explained = [snapshot for _, snapshot in made[:1]]
    for (old_version, old), (version, new) in pairwise(made):
        # Versions of different series cannot be compared; the corrected check key is then the reason.
        readings: Sequence[VersionedReading] = ()
        if old.grade.check_key == new.grade.check_key:
            readings = readings_of(new.grade.subject_id, new.grade.check_key)
        added = [each for each in readings if each.added_in > old_version and each.stands_at(version)]
        retracted = sum(each.stands_at(old_version) and not each.stands_at(version) for each in readings)
        explained.append(
            replace(new, change=explain_change(old.grade, new.grade, added=added, retracted=retracted))
        )
    return explained


def load_detail(connection: "Connection", context: Context, decision_id: str) -> DecisionDetail:
    head = load_head(connection, decision_id)
    if head is None:
        raise revisions.not_found(connection, Kind.DECISIONS, (decision_id,))
    decision = revisions.require_rows(connection, Kind.DECISIONS, (decision_id,))[-1]
    advice = revisions.require_rows(connection, Kind.RECOMMENDATIONS, (decision["recommendation_id"],))[-1]
    history = load_history(connection, decision_id)
    snapshot = history[-1] if history else _look(connection, context, head)
    before, after = load_nearest(
        connection,
        question_of(snapshot.grade),
        version=head.version if head.latest is None else head.latest.series_version,
        limit=READINGS_A_SIDE + 1,
    )
    nearest = [*reversed(before[:READINGS_A_SIDE]), *after[:READINGS_A_SIDE]]
    return DecisionDetail(
        decision=to_record(Kind.DECISIONS, decision),
        recommendation=to_record(Kind.RECOMMENDATIONS, advice),
        snapshot=snapshot,
        stale=not head.retracted and _is_stale(context.policy_on(connection), head),
        retraction=decision["reason"],
        history=tuple(history),
        readings=tuple(_place(reading, snapshot.grade) for reading in nearest),
        more_readings=len(nearest) < len(before) + len(after),
    )


def _look(connection: "Connection", context: Context, head: Head) -> Snapshot:
    """Counted in SQL, so that a long series is never loaded."""
    (check,) = assess_decisions(connection, [head.decision_id], context.policy_on(connection))
    grade = build_grade(head.question, check.counts, check.judgment, check.settings)
    return Snapshot(decision_id=head.decision_id, number=None, graded_at=context.now(), grade=grade)


def _is_stale(policy: GradePolicy, head: Head) -> bool:
    wanted = settings_id(policy.for_check(head.question.check_key))
    return head.latest is None or head.checked_version != head.version or head.latest.settings_id != wanted


def _place(reading: Reading, grade: Grade) -> PlacedReading:
    # Counted by the grader itself, so that a picture cannot disagree with its verdict.
    counts = count_readings(question_of(grade), [reading], grade.thresholds)
    places = (
        (counts.baseline_observations, Place.BASELINE),
        (counts.result_observations, Place.RESULT),
        (counts.after_observations, Place.UNEXPOSED),
    )
    return PlacedReading(
        observed_at=reading.observed_at,
        bad=is_bad(reading, grade.thresholds),
        value=reading.value,
        place=next((place for counted, place in places if counted), Place.OUTSIDE),
    )
