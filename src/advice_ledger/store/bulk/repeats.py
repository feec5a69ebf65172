"""Leaving one staged row for each id. Two that differ would correct each other at every run."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from sqlalchemy import Connection, Table, delete, func, select, tuple_

from advice_ledger.errors import ConflictError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.copy import load_mappings
from advice_ledger.store.bulk.merge import Merge
from advice_ledger.store.bulk.partial_rows import joins
from advice_ledger.store.bulk.staged import has_rows, in_chunks
from advice_ledger.store.db.dialects import chunks, on_postgresql, same
from advice_ledger.store.db.statistics import BULK_ROWS, analyse
from advice_ledger.store.records.rows import KEY_FIELDS, Row, differences, key_of, name_of
from advice_ledger.text import printable


class RepeatedIdError(ConflictError):
    """Two rows of one id differ."""


def without_repeats(merge: Merge, kind: Kind, *, keep_first: bool) -> Table:
    """Return a kind's staged rows. Where those of one id differ, the later are refused.

    Without `keep_first` the first is left out too, as it must be where rows come in no fixed order.
    """
    stage, connection, key = merge.stage, merge.connection, KEY_FIELDS[kind]
    stage.sort(table := stage.table(kind), *key)
    if stage.counts.get(kind, 0) >= BULK_ROWS:
        analyse(connection, table)
    if on_postgresql(connection) and _have_distinct_hashes(connection, table, key):
        return table
    repeated = select(*table.c[key]).group_by(*table.c[key]).having(func.count() > 1).subquery()
    repeats = stage.keep(f"{kind}_repeats", select(table).join(repeated, same(table, repeated, *key)))
    if not has_rows(connection, repeats):
        return table
    connection.execute(delete(table).where(tuple_(*table.c[key]).in_(select(*repeats.c[key]))))
    found = in_chunks(connection, select(repeats).order_by(*repeats.c[*key, "source_number", "line"]))
    groups = groupby((row for chunk in found for row in chunk), lambda row: key_of(kind, row))
    for chunk in chunks(filter(None, (_one_of(merge, kind, rows, keep_first) for _, rows in groups))):
        load_mappings(connection, table, chunk)
    return table


def _have_distinct_hashes(connection: Connection, table: Table, key: Sequence[str]) -> bool:
    """This takes a fifth of the time of grouping by the key."""
    hashes = func.hashtextextended(func.concat_ws("/", *table.c[*key]), 0)
    return bool(connection.scalar(select(func.count(hashes.distinct()) == func.count())))


def _one_of(merge: Merge, kind: Kind, rows: Iterator[Row], keep_first: bool) -> Row | None:
    first, agree = next(rows), True
    for row in rows:
        whole, header = (
            merge.completed(kind, row, first),
            merge.stage.headers.get((kind, merge.source_of(row))),
        )
        if kind is Kind.PAIRS and joins(first, whole, header):
            first = whole
        elif changed := differences(kind, first, whole):
            name, earlier = name_of(kind, key_of(kind, row)), printable(merge.source_of(first))
            message = f"{name} is also in {earlier}, row {first['line']}, with another {changed[0]}"
            merge.refuse(kind, row, RepeatedIdError(f"{message}; each id must have one row"))
            agree = False
    return first if agree or keep_first else None
