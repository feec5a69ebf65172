"""Grading many decisions: count in the database, and hand the counts to the same pure rule."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.grading.grade import build_grade
from advice_ledger.analysis.grading.rule import Verdict, judge, refuse, structural_refusals
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.analysis.grading.windows import Counts
from advice_ledger.ledger.context import Context
from advice_ledger.results import Result
from advice_ledger.store import heads
from advice_ledger.store.counting import count_windows
from advice_ledger.store.heads import Check, Head
from advice_ledger.store.sql import chunks
from advice_ledger.store.statistics import BULK_ROWS, GRADED_TABLES, analyse_outgrown

if TYPE_CHECKING:
    from sqlalchemy import Connection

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


def regrade(
    context: Context,
    policy: GradePolicy,
    *,
    everything: bool,
    dry_run: bool,
    progress: Callable[[int], None] | None,
) -> Regraded:
    graded = changed = verdicts_changed = 0
    would_change: list[VerdictChange] = []
    work = partial(_regrade_chunk, context, policy, dry_run=dry_run)
    for ids in _pages_of_ids(context, None if everything else policy):
        if len(ids) >= BULK_ROWS and not dry_run:
            context.database.write(lambda each: analyse_outgrown(each, *GRADED_TABLES))
        for done in context.database.overlapping(work, list(chunks(ids, _DECISIONS_AT_ONCE))):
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


def _regrade_chunk(context: Context, policy: GradePolicy, ids: Sequence[str], *, dry_run: bool) -> Regraded:
    checks = context.database.read(partial(check_decisions, decision_ids=ids, policy=policy))
    if checks and not dry_run:
        checks = context.database.write(lambda each: heads.save_checks(each, checks, context.now()))
    return Regraded(
        graded=len(checks),
        changed=sum(check.changed for check in checks),
        verdicts_changed=sum(check.verdict_changed for check in checks),
        would_change=tuple(_verdict_changes(context, checks)) if dry_run else None,
    )


def check_decisions(
    connection: "Connection", decision_ids: Sequence[str], policy: GradePolicy
) -> list[Check]:
    checks = []
    by_settings: dict[GradeSettings, list[Head]] = defaultdict(list)
    for head in heads.load_heads(connection, decision_ids):
        settings = policy.for_check(head.question.check_key)
        if codes := structural_refusals(head.question, settings):
            checks.append(Check(head, settings, Counts(), refuse(codes)))
        else:
            by_settings[settings].append(head)
    for settings, group in by_settings.items():
        counted = count_windows(connection, [(head.question, head.version) for head in group], settings)
        checks += [
            Check(head, settings, counts, judge(counts, settings))
            for head, counts in zip(group, counted, strict=True)
        ]
    return checks


def _pages_of_ids(context: Context, stale_under: GradePolicy | None) -> Iterator[Sequence[str]]:
    after = ""
    while True:
        ids = context.database.read(
            partial(heads.find_ids, stale_under=stale_under, after=after, limit=_IDS_AT_ONCE)
        )
        yield ids
        if len(ids) < _IDS_AT_ONCE:
            return
        after = ids[-1]


def _verdict_changes(context: Context, checks: Sequence[Check]) -> Iterator[VerdictChange]:
    for check in checks:
        head = check.head
        if head.latest is not None and check.verdict_changed:
            grade = build_grade(head.question, check.counts, check.judgment, check.settings)
            snapshot = Snapshot(
                decision_id=head.decision_id, number=None, graded_at=context.now(), grade=grade
            )
            yield VerdictChange(previous_verdict=head.latest.judgment.verdict, snapshot=snapshot)
