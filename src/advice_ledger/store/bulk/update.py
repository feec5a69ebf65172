"""`import --update`: a staged row that differs from the record of its id corrects that record."""

from functools import partial

from sqlalchemy import exists, select

from advice_ledger.records import Kind
from advice_ledger.store.bulk.amend import Amendment, amend
from advice_ledger.store.bulk.corrections import EDITED_IN, Corrector, History, correct_the_rest, lock_records
from advice_ledger.store.bulk.lookalikes import (
    are_told_apart,
    may_have_lookalikes,
    moved_from,
    select_lookalikes,
)
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.repeats import without_repeats
from advice_ledger.store.bulk.staged import StagedRows, in_chunks
from advice_ledger.store.bulk.tally import Doubt
from advice_ledger.store.db.dialects import same
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.records.rows import Row, differences, key_of
from advice_ledger.text import printable

_SOURCES_NAMED = 4


def update_staged(merge: Merge) -> None:
    stage = merge.stage
    corrector = Corrector(
        completed=merge.completed,
        ledger_prevails=partial(_stays_retracted, merge),
        origin=lambda row: printable(merge.source_of(row)),
    )
    tables = {kind: without_repeats(merge, kind, keep_first=True) for kind in Kind if kind in stage.counts}
    take_write_lock(merge.connection)
    for kind, table in tables.items():
        rows = merge.rows(kind, table)
        may_replace = kind in stage.without_ids and may_have_lookalikes(rows)
        if kind in stage.without_ids and not are_told_apart(rows):
            merge.tally.uncorrectable.append(kind)
            may_replace = False
        changed = merge.narrowed(rows, rows.select_absent(rows.as_they_stand))
        if kind is Kind.OBSERVATIONS and changed.count():
            _look_for_moved(merge, rows, changed)
        for part in merge.parts(changed):
            if not merge.insert(part):
                correct_the_rest(merge, part, corrector)
        if may_replace:
            _retract_lookalikes(merge, rows)


def _stays_retracted(merge: Merge, kind: Kind, history: History, row: Row) -> Doubt | None:
    """Only an edit brings a retracted record back, and a row that equals some revision is none."""
    reason = history[-1]["reason"]
    if reason is None or reason.startswith(EDITED_IN):
        return None
    is_edit = all(differences(kind, each, merge.completed(kind, row, each)) for each in history)
    return None if is_edit else Doubt.STILL_RETRACTED


def _look_for_moved(merge: Merge, rows: StagedRows, changed: StagedRows) -> None:
    found = moved_from(rows.table, changed)
    query = select(found).where(~exists().where(same(rows.table, found, *rows.key)))
    for chunk in in_chunks(merge.connection, query):
        merge.tally.doubt(Doubt.MAY_HAVE_MOVED, rows.kind, chunk[0], len(chunk))


def _retract_lookalikes(merge: Merge, rows: StagedRows) -> None:
    """Once the file's rows stand, retract the earlier rows without ids that they replace."""
    kind, stage = rows.kind, merge.stage
    found = stage.keep(f"{kind}_lookalikes", select_lookalikes(rows, rows.are_stored(rows.as_they_stand)))
    reason = EDITED_IN + printable(", ".join(stage.sources[:_SOURCES_NAMED]))
    for chunk in in_chunks(merge.connection, select(found).order_by(*found.c)):
        latest, _ = lock_records(merge.connection, kind, [key_of(kind, row) for row in chunk])
        amend(merge.connection, kind, [Amendment(each, None, reason) for each in latest], merge.stamp)
        merge.tally.replaced[kind] += len(latest)
