"""A plain import: new rows are added, a pair may gain what it lacked, and any other difference is refused."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import cast

from sqlalchemy import Table, delete

from advice_ledger.errors import LedgerError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.amend import Amendment, amend
from advice_ledger.store.bulk.lookalikes import (
    are_told_apart,
    find_overlap,
    may_have_lookalikes,
    repeats_an_import,
    select_lookalikes,
)
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.partial_rows import joins
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows, count_rows, has_rows, in_chunks
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.db.waits import Patience
from advice_ledger.store.records import revisions, writes
from advice_ledger.store.records.rows import RecordKey, Row, differences, key_of

_Refusals = list[tuple[Row, LedgerError]]


def add_staged(merge: Merge) -> None:
    tables = {kind: merge.stage.table(kind) for kind in Kind if kind in merge.stage.counts}
    _ignore_blank_labels(merge.stage)
    take_write_lock(merge.connection)
    for kind, table in tables.items():
        rows = merge.rows(kind, table)
        if kind in merge.stage.without_ids and may_have_lookalikes(rows):
            _count_lookalikes(merge, rows)
        for part in merge.parts(_without_duplicates(merge, rows)):
            if not merge.insert(part):
                _settle_the_rest(merge, part)


def _ignore_blank_labels(stage: Stage) -> None:
    """A file of calls may have the column for labels, left blank. Only an update could mean to empty it."""
    for place, header in stage.headers.items():
        blank = stage.empty_columns[place] & writes.FILLABLE
        stage.headers[place] = header._replace(lacking=header.lacking | blank)


def _count_lookalikes(merge: Merge, rows: StagedRows) -> None:
    if told_apart := are_told_apart(rows):
        found = select_lookalikes(rows, ~rows.are_stored(rows.as_any_revision)).subquery()
        if count := count_rows(merge.connection, found):
            merge.tally.lookalikes[rows.kind] = count
            return
    if rows.kind is Kind.PAIRS:
        known, has_new_among_them = find_overlap(rows)
        merge.tally.pairs_in_doubt = known if has_new_among_them or not told_apart else 0
        merge.tally.repeats_an_import = not known and repeats_an_import(rows)


def _without_duplicates(merge: Merge, rows: StagedRows) -> StagedRows:
    """Facts never change, so duplicates can be found before any row is locked."""
    if not has_rows(merge.connection, rows.target):
        return rows
    merge.stage.sort(cast("Table", rows.table), *rows.key)
    return merge.narrowed(rows, rows.select_absent(rows.as_any_revision))


def _settle_the_rest(merge: Merge, rows: StagedRows) -> None:
    """Take the rows that differ from what is stored, and the decisions with no recommendation."""
    kind, table = rows.kind, cast("Table", rows.table)
    merge.connection.execute(delete(table).where(rows.part, rows.are_stored(rows.as_any_revision)))
    for chunk in in_chunks(merge.connection, rows.select().order_by(table.c.source_number, table.c.line)):
        for some in _in_rounds(kind, chunk):
            for row, error in _settle_patiently(merge, kind, some):
                merge.refuse(kind, row, error)


def _in_rounds(kind: Kind, rows: Sequence[Row]) -> Iterable[list[Row]]:
    """Each round has an id at most once, so that a row is compared with what earlier ones have added."""
    seen: Counter[RecordKey] = Counter()
    rounds = defaultdict(list)
    for row in rows:
        seen[key := key_of(kind, row)] += 1
        rounds[seen[key]].append(row)
    return rounds.values()


def _settle_patiently(merge: Merge, kind: Kind, rows: Sequence[Row]) -> _Refusals:
    """Pairs are not locked, so a reviewer may revise one first."""
    patience = Patience()
    while True:
        try:
            with merge.connection.begin_nested():
                return _settle(merge, kind, rows)
        except Exception as error:  # a deadlock may come straight from the driver
            if not patience.outlasts_race(error):
                raise


def _settle(merge: Merge, kind: Kind, rows: Sequence[Row]) -> _Refusals:
    stored = revisions.load_rows(merge.connection, kind, (key_of(kind, row) for row in rows))
    refusals: _Refusals = []
    fills = {}
    for row in rows:
        if (history := stored.get(key := key_of(kind, row))) is None:
            refusals.append((row, writes.not_insertable(merge.connection, kind, row)))
        elif all(differences(kind, each, merge.completed(kind, row, each)) for each in history):
            latest, header = history[-1], merge.stage.headers.get((kind, merge.source_of(row)))
            whole = merge.completed(kind, row, latest)
            if kind is Kind.PAIRS and latest["reason"] is None and joins(latest, whole, header):
                fills[key] = Amendment(latest, whole, writes.FILLED_IN)
            else:
                refusals.append((row, writes.conflict(kind, latest, whole)))
    amend(merge.connection, kind, [fills[key] for key in sorted(fills)], merge.stamp)
    merge.tally.add(kind, len(fills))
    return refusals
