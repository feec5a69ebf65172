"""One decision's snapshots, and what led to each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING

from advice_ledger.analysis.grading.changes import explain_change
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.ledger.context import Context
from advice_ledger.records import Kind
from advice_ledger.store import revisions, snapshots
from advice_ledger.store.readings import VersionedReading, load_changes

if TYPE_CHECKING:
    from sqlalchemy import Connection


def load_history(context: Context, decision_id: str) -> list[Snapshot]:
    return context.database.read(partial(history_of, decision_id=decision_id))


def history_of(connection: "Connection", decision_id: str) -> list[Snapshot]:
    stored = snapshots.load_history(connection, decision_id)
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
