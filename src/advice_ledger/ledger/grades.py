"""Making grades. One decision is counted in Python and many in SQL, and the same pure rule judges both."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.grading.grade import assess, build_grade, grade_decision
from advice_ledger.analysis.grading.rule import Counts, Verdict, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import BusyError, NotFoundError
from advice_ledger.instants import format_instant
from advice_ledger.ledger.context import Context, Progress
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.db.statistics import BULK_ROWS, GRADED_TABLES, analyse_outgrown
from advice_ledger.store.grades.heads import (
    Assessment,
    Head,
    find_ids,
    load_head_and_policy,
    load_heads,
    save_assessments,
)
from advice_ledger.store.grades.readings import load_readings
from advice_ledger.store.grades.windows import count_windows
from advice_ledger.store.records import revisions
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

# Each lost attempt means that another grader or writer got through.
_ATTEMPTS = 50
# Both bound memory. Each chunk is a transaction of its own, so a killed regrade keeps what it finished.
_IDS_AT_ONCE = 200_000
_DECISIONS_AT_ONCE = 1000


@dataclass(frozen=True, kw_only=True, slots=True)
class VerdictChange(Result):
    previous_verdict: Verdict
    snapshot: Snapshot


@dataclass(frozen=True, kw_only=True, slots=True)
class Regraded(Result):
    """`changed` counts new snapshots, and `verdicts_changed` those whose verdict is not the one before.

    Only a dry run has `would_change`.
    """

    graded: int
    changed: int
    verdicts_changed: int
    would_change: Sequence[VerdictChange] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in Result.to_dict(self).items() if value is not None}


def grade_one(context: Context, decision_id: str, policy: GradePolicy | None, *, save: bool) -> Snapshot:
    for _ in range(_ATTEMPTS):
        check = context.database.read(
            lambda each: _assess_one(each, decision_id, policy or context.own_policy, save=save)
        )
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


def _assess_one(
    connection: "Connection", decision_id: str, policy: GradePolicy | None, *, save: bool
) -> Assessment:
    if (found := load_head_and_policy(connection, decision_id)) is None:
        raise revisions.not_found(connection, Kind.DECISIONS, (decision_id,))
    head, stored = found
    if head.retracted:
        raise NotFoundError(
            f"decision {show(decision_id)} was retracted; its history remains", code="retracted"
        )
    question = head.question
    settings = (policy or stored).for_check(question.check_key)
    if save and head.latest is not None and head.is_fresh_under(settings):
        return Assessment(head, settings, head.latest.counts, head.latest.judgment)
    readings = load_readings(connection, question.subject_id, question.check_key, version=head.version)
    return Assessment(head, settings, *assess(question, readings, settings))


def _conclude(context: Context, check: Assessment, *, save: bool) -> Snapshot | None:
    """Return `None` if the head moved after it was read."""
    head, now = check.head, context.now()
    needs_saving = check.changed or not head.is_fresh_under(check.settings)
    if (
        save
        and needs_saving
        and not context.database.write(lambda each: save_assessments(each, [check], now))
    ):
        return None
    if head.latest is not None and not check.changed:
        return head.latest.to_snapshot(check.settings)
    made = build_grade(head.question, check.counts, check.judgment, check.settings)
    return Snapshot(
        decision_id=head.decision_id, number=check.next_number if save else None, graded_at=now, grade=made
    )


def regrade_stale(
    context: Context,
    policy: GradePolicy,
    *,
    everything: bool = False,
    dry_run: bool = False,
    for_settings: bool = True,
    progress: Progress | None = None,
) -> Regraded:
    """Unless `for_settings`, a grade is left alone if only its settings differ from the policy's."""
    graded = changed = verdicts_changed = 0
    would_change: list[VerdictChange] = []
    work = partial(_regrade_chunk, context, policy, dry_run=dry_run, for_settings=for_settings)
    for found in _pages_of_ids(context, policy if for_settings else None, everything=everything):
        if len(found) >= BULK_ROWS and not dry_run:
            context.database.write(lambda each: analyse_outgrown(each, *GRADED_TABLES))
        for done in context.database.overlapping(work, _chunks_by_series(found)):
            graded += done.graded
            changed += done.changed
            verdicts_changed += done.verdicts_changed
            would_change += done.would_change or ()
            if progress is not None:
                progress(graded)
    would_change.sort(key=lambda each: each.snapshot.decision_id)
    return Regraded(
        graded=graded,
        changed=changed,
        verdicts_changed=verdicts_changed,
        would_change=tuple(would_change) if dry_run else None,
    )


def _regrade_chunk(
    context: Context, policy: GradePolicy, ids: Sequence[str], *, dry_run: bool, for_settings: bool
) -> Regraded:
    checks = context.database.read(partial(assess_decisions, decision_ids=ids, policy=policy))
    if not for_settings:  # another process may have graded some since their ids were found
        checks = [each for each in checks if each.head.checked_version != each.head.version]
    if checks and not dry_run:
        checks = context.database.write(lambda each: save_assessments(each, checks, context.now()))
    return Regraded(
        graded=len(checks),
        changed=sum(check.changed for check in checks),
        verdicts_changed=sum(check.verdict_changed for check in checks),
        would_change=tuple(_verdict_changes(context, checks)) if dry_run else None,
    )


def assess_decisions(
    connection: "Connection", decision_ids: Sequence[str], policy: GradePolicy
) -> list[Assessment]:
    return assess_heads(connection, load_heads(connection, decision_ids), policy)


def assess_heads(connection: "Connection", heads: Sequence[Head], policy: GradePolicy) -> list[Assessment]:
    checks = []
    by_settings: dict[GradeSettings, list[Head]] = defaultdict(list)
    for head in heads:
        settings = policy.for_check(head.question.check_key)
        if codes := structural_refusals(head.question, settings):
            checks.append(Assessment(head, settings, Counts(), refuse(codes)))
        else:
            by_settings[settings].append(head)
    for settings, group in by_settings.items():
        counted = count_windows(connection, [(head.question, head.version) for head in group], settings)
        checks += [
            Assessment(head, settings, counts, judge(counts, settings))
            for head, counts in zip(group, counted, strict=True)
        ]
    return checks


def _pages_of_ids(
    context: Context, policy: GradePolicy | None, *, everything: bool
) -> Iterator[Sequence[tuple[str, str, str]]]:
    after = ""
    while True:
        ids = context.database.read(
            partial(find_ids, policy=policy, everything=everything, after=after, limit=_IDS_AT_ONCE)
        )
        yield ids
        if len(ids) < _IDS_AT_ONCE:
            return
        after = ids[-1][0]


def _chunks_by_series(found: Sequence[tuple[str, str, str]]) -> list[list[str]]:
    """A series' decisions stay together, so that its readings are read once."""
    by_series: dict[tuple[str, str], list[str]] = defaultdict(list)
    for decision_id, subject_id, check_key in found:
        by_series[subject_id, check_key].append(decision_id)
    chunks: list[list[str]] = []
    for ids in by_series.values():
        if not chunks or len(chunks[-1]) >= _DECISIONS_AT_ONCE:
            chunks.append([])
        chunks[-1] += ids
    return chunks


def _verdict_changes(context: Context, checks: Sequence[Assessment]) -> Iterator[VerdictChange]:
    for check in checks:
        head = check.head
        if head.latest is not None and check.verdict_changed:
            grade = build_grade(head.question, check.counts, check.judgment, check.settings)
            snapshot = Snapshot(
                decision_id=head.decision_id, number=None, graded_at=context.now(), grade=grade
            )
            yield VerdictChange(previous_verdict=head.latest.judgment.verdict, snapshot=snapshot)
