"""How much of a file the ledger holds already, found without a lock or a change."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from advice_ledger.batches import ColumnBatch
from advice_ledger.records import Kind
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows
from advice_ledger.store.db.citus import is_distributed


class Known(NamedTuple):
    stored: int = 0
    records: int = 0
    has_ids: bool = False


def count_known(connection: Connection, batches: Iterable[ColumnBatch]) -> Known:
    stage, stored = Stage(connection), 0
    stage.put(batches)
    for kind in stage.counts:
        on_workers = kind is Kind.OBSERVATIONS and is_distributed(connection)
        rows = StagedRows(connection, kind, stage.table(kind), on_workers)
        query = select(func.count()).select_from(rows.table).where(rows.are_stored(rows.as_any_revision))
        stored += connection.execute(query).scalar_one()
    stage.drop()
    return Known(stored, sum(stage.counts.values()), not stage.without_ids)
