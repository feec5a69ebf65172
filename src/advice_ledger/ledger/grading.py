"""Grading one decision: load its readings, call the pure grader, and save what changed."""

from datetime import datetime
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.grade import build_grade
from advice_ledger.analysis.grading.grader import assess, grade_decision
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import BusyError, NotFoundError
from advice_ledger.instants import format_instant
from advice_ledger.ledger.context import Context
from advice_ledger.records import Kind
from advice_ledger.store import heads, revisions
from advice_ledger.store.heads import Check
from advice_ledger.store.readings import load_readings
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# Each lost attempt means that another grader or writer got through.
_ATTEMPTS = 50


def grade(context: Context, decision_id: str, policy: GradePolicy, *, save: bool) -> Snapshot:
    for _ in range(_ATTEMPTS):
        check = context.database.read(lambda connection: _check(connection, decision_id, policy, save=save))
        if (snapshot := _conclude(context, check, save=save)) is not None:
            return snapshot
    raise BusyError(f"others keep changing the grade of decision {show(decision_id)}; try again")


def grade_as_of(context: Context, decision_id: str, policy: GradePolicy, as_of: datetime) -> Snapshot:
    def work(connection: "Connection") -> Snapshot:
        revisions.require_rows(connection, Kind.DECISIONS, (decision_id,))
        found = revisions.load_standing(connection, Kind.DECISIONS, as_of, id=decision_id)
        advice = found and revisions.load_standing(
            connection, Kind.RECOMMENDATIONS, as_of, id=found[-1].recommendation_id
        )
        if not advice:
            raise NotFoundError(
                f"at {format_instant(as_of)}, decision {show(decision_id)} was not recorded yet, or had been "
                "retracted; this goes by when rows were recorded, not by their own dates"
            )
        decision, recommendation = found[-1], advice[-1]
        check_key = recommendation.check_key or ""
        siblings = revisions.load_standing(
            connection, Kind.DECISIONS, as_of, recommendation_id=recommendation.id
        )
        later = (each.decided_at for each in siblings if each.decided_at > decision.decided_at)
        readings = revisions.load_standing(
            connection, Kind.OBSERVATIONS, as_of, subject_id=recommendation.subject_id, check_key=check_key
        )
        settings = policy.for_check(check_key)
        then = grade_decision(
            decision, recommendation, readings, settings, superseded_at=min(later, default=None)
        )
        return Snapshot(decision_id=decision_id, number=None, graded_at=as_of, grade=then)

    return context.database.read(work, consistent=True)


def _check(connection: "Connection", decision_id: str, policy: GradePolicy, *, save: bool) -> Check:
    head = heads.load_head(connection, decision_id)
    if head is None:
        raise revisions.not_found(connection, Kind.DECISIONS, (decision_id,))
    if head.retracted:
        raise NotFoundError(
            f"decision {show(decision_id)} was retracted; its history remains", code="retracted"
        )
    question = head.question
    settings = policy.for_check(question.check_key)
    if save and head.latest is not None and head.is_fresh_under(settings):
        return Check(head, settings, head.latest.counts, head.latest.judgment)
    readings = load_readings(connection, question.subject_id, question.check_key, version=head.version)
    return Check(head, settings, *assess(question, readings, settings))


def _conclude(context: Context, check: Check, *, save: bool) -> Snapshot | None:
    """Return `None` if the head moved after it was read."""
    head, now = check.head, context.now()
    needs_saving = check.changed or not head.is_fresh_under(check.settings)
    if (
        save
        and needs_saving
        and not context.database.write(lambda each: heads.save_checks(each, [check], now))
    ):
        return None
    if head.latest is not None and not check.changed:
        return head.latest.to_snapshot(check.settings)
    made = build_grade(head.question, check.counts, check.judgment, check.settings)
    return Snapshot(
        decision_id=head.decision_id, number=check.next_number if save else None, graded_at=now, grade=made
    )
