"""One decision in full: its snapshots, what led to each, and the readings around it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.detail import DecisionDetail, Place, PlacedReading
from advice_ledger.analysis.grading.grade import build_grade
from advice_ledger.analysis.grading.rule import Question, Reading, count_readings, is_bad
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot, explain_change
from advice_ledger.ledger.context import Context
from advice_ledger.ledger.grades import assess_heads
from advice_ledger.records import Kind
from advice_ledger.store.grades.heads import Head, load_head
from advice_ledger.store.grades.readings import VersionedReading, load_changes, load_nearest
from advice_ledger.store.grades.snapshots import HistoryStep, load_steps
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import Row, to_record

if TYPE_CHECKING:
    from sqlalchemy import Connection

READINGS_A_SIDE = 150
HISTORY_PAGE = 25


def load_history(
    connection: "Connection", decision_id: str, *, after: int = 0, limit: int | None = None
) -> list[Snapshot]:
    decisions = revisions.require_rows(connection, Kind.DECISIONS, (decision_id,))
    # From the snapshot before the page, which the first is compared with.
    steps = load_steps(connection, decision_id, first=after, last=None if limit is None else after + limit)
    since = min((each.saved.series_version for each in steps), default=0)
    changes_of = cache(partial(load_changes, connection, since=since))
    made = [(each, each.saved.to_snapshot(each.settings)) for each in steps]
    explained = [] if after else [snapshot for _, snapshot in made[:1]]
    for (old_step, old), (step, new) in pairwise(made):
        was, now = old_step.saved, step.saved
        added: list[VersionedReading] = []
        retracted: list[VersionedReading] = []
        # Versions of different series cannot be compared; the corrected subject or check is then the reason.
        if (series := now.question.series) == was.question.series:
            added, retracted = changes_of(*series).between(was.series_version, now.series_version)
        reasons = [each.reason for each in retracted]
        reasons += _reasons_for_corrections(connection, decisions, old_step, step)
        change = explain_change(
            old.grade,
            new.grade,
            added=added,
            retracted=len(retracted),
            corrected=len({each.id for each in added} & {each.id for each in retracted}),
            reasons=filter(None, reasons),
        )
        explained.append(replace(new, change=change))
    return explained


def _reasons_for_corrections(
    connection: "Connection", decisions: Sequence[Row], old: HistoryStep, new: HistoryStep
) -> list[str | None]:
    """Revisions count from 1, and each holds the reason for which it was replaced."""
    replaced = list(decisions[old.decision_revision - 1 : new.decision_revision - 1])
    advice_id = new.saved.question.recommendation_id
    if (
        advice_id == old.saved.question.recommendation_id
        and old.recommendation_revision < new.recommendation_revision
    ):
        advice = revisions.require_rows(connection, Kind.RECOMMENDATIONS, (advice_id,))
        replaced += advice[old.recommendation_revision - 1 : new.recommendation_revision - 1]
    return [each["reason"] for each in replaced]


def load_detail(
    connection: "Connection",
    context: Context,
    decision_id: str,
    *,
    readings_page: int,
    history_page: int | None,
) -> DecisionDetail:
    head = load_head(connection, decision_id)
    if head is None:
        raise revisions.not_found(connection, Kind.DECISIONS, (decision_id,))
    decision = revisions.require_rows(connection, Kind.DECISIONS, (decision_id,))[-1]
    advice = revisions.require_rows(connection, Kind.RECOMMENDATIONS, (decision["recommendation_id"],))[-1]
    policy, count = context.policy_on(connection), 0 if head.latest is None else head.latest.number
    last = count if history_page is None else max(count - history_page * HISTORY_PAGE, 0)
    after = 0 if history_page is None else max(last - HISTORY_PAGE, 0)
    history = load_history(connection, decision_id, after=after, limit=last - after)
    if not count:
        snapshot = _look(connection, context, head, policy)
    else:
        snapshot = (history if last == count else load_history(connection, decision_id, after=count - 1))[-1]
    readings, earlier, later = _load_page_of_readings(connection, head, readings_page)
    return DecisionDetail(
        decision=to_record(Kind.DECISIONS, decision),
        recommendation=to_record(Kind.RECOMMENDATIONS, advice),
        snapshot=snapshot,
        stale=not head.retracted and not head.is_fresh_under(policy.for_check(head.question.check_key)),
        retraction=decision["reason"],
        history=tuple(history),
        readings=tuple(_place(reading, head.question, snapshot.grade.thresholds) for reading in readings),
        more_readings=earlier or later,
        earlier_readings=earlier,
        later_readings=later,
        superseded_by=_find_successor(connection, head.question),
    )


def _load_page_of_readings(
    connection: "Connection", head: Head, page: int
) -> tuple[list[Reading], bool, bool]:
    """Page 0 has both sides of the decision. Also say whether there are earlier readings, and later ones."""
    load = partial(
        load_nearest,
        connection,
        head.question,
        version=head.version,
        skip=abs(page) * READINGS_A_SIDE,
        limit=READINGS_A_SIDE + 1,
    )
    before, after = load(later=False) if page <= 0 else [], load(later=True) if page >= 0 else []
    readings = [*reversed(before[:READINGS_A_SIDE]), *after[:READINGS_A_SIDE]]
    return readings, page > 0 or len(before) > READINGS_A_SIDE, page < 0 or len(after) > READINGS_A_SIDE


def _find_successor(connection: "Connection", question: Question) -> str | None:
    if question.superseded_at is None:
        return None
    siblings = revisions.load_standing(
        connection, Kind.DECISIONS, recommendation_id=question.recommendation_id
    )
    return next((each.id for each in siblings if each.decided_at == question.superseded_at), None)


def _look(connection: "Connection", context: Context, head: Head, policy: GradePolicy) -> Snapshot:
    """Counted in SQL, so that a long series is never loaded."""
    (check,) = assess_heads(connection, [head], policy)
    grade = build_grade(head.question, check.counts, check.judgment, check.settings)
    return Snapshot(decision_id=head.decision_id, number=None, graded_at=context.now(), grade=grade)


def _place(reading: Reading, question: Question, settings: GradeSettings) -> PlacedReading:
    # Counted by the grader itself, so that a picture cannot disagree with its verdict.
    counts = count_readings(question, [reading], settings)
    places = (
        (counts.baseline_observations, Place.BASELINE),
        (counts.result_observations, Place.RESULT),
        (counts.after_observations, Place.UNEXPOSED),
    )
    return PlacedReading(
        observed_at=reading.observed_at,
        bad=is_bad(reading, settings),
        value=reading.value,
        place=next((place for counted, place in places if counted), Place.OUTSIDE),
    )
