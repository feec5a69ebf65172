"""The second half of an import, in which staged rows join the ledger.

There are three ways, each a function that takes a `Merge`: `add_staged`, `update_staged` and `mirror_staged`.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, FromClause, Select, Table, and_, func, select

from advice_ledger.batches import FIELDS
from advice_ledger.errors import LedgerError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.insert import Insertion
from advice_ledger.store.bulk.partial_rows import completed
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows, count_rows
from advice_ledger.store.bulk.tally import Doubt, Tally
from advice_ledger.store.db.citus import is_distributed
from advice_ledger.store.records.rows import Row
from advice_ledger.store.tables.base import Stamp


class Refused(NamedTuple):
    """A staged row that contradicts the ledger, or another row. `row` has the record's fields."""

    kind: Kind
    source: str
    line: int
    row: Row
    error: LedgerError


@dataclass(frozen=True, kw_only=True, slots=True)
class Merge:
    """What the steps of one merge share.

    `on_refusal` hears of each refused row, once. If it returns, the row is left out; if it raises, the caller
    rolls back. With `commit_every`, `commit` is called after each run of that many lines. `commits_soon` says
    that the transaction is ours and is committed once the merge ends, so it may hold up readers.
    """

    stage: Stage
    stamp: Stamp
    on_refusal: Callable[[Refused], None]
    commit: Callable[[Connection], None]
    commit_every: int | None
    commits_soon: bool
    tally: Tally = field(default_factory=Tally)
    # The kinds whose tables hold this merge's rows and no others.
    filled: set[Kind] = field(default_factory=set)

    @property
    def connection(self) -> Connection:
        return self.stage.connection

    def rows(self, kind: Kind, table: Table) -> StagedRows:
        on_workers = kind is Kind.OBSERVATIONS and is_distributed(self.connection)
        return StagedRows(self.connection, kind, table, on_workers)

    def narrowed(self, rows: StagedRows, query: Select[*tuple[Any, ...]]) -> StagedRows:
        return replace(rows, table=self.stage.keep(f"{rows.kind}_changed", query))

    def parts(self, rows: StagedRows) -> Iterator[StagedRows]:
        """Yield the rows whole or, with `commit_every`, in parts that are each committed afterwards."""
        self.tally.add(rows.kind, 0)
        if self.commit_every is None:
            yield rows
            return
        self.stage.index(cast("Table", rows.table), "line")
        line, done = rows.table.c.line, 0
        while (first := self.connection.scalar(select(func.min(line)).where(line >= done))) is not None:
            done = first + self.commit_every
            yield replace(rows, part=and_(line >= first, line < done))
            self.commit(self.connection)
            self.stage.tune_transaction()

    def insert(self, rows: StagedRows) -> bool:
        """Add the rows whose ids are free, and return whether that was all of them.

        This locks the series of every row, in key order, whether or not the row is new.
        """
        insertion = Insertion(rows, self.stamp, may_index_later=self.commits_soon)
        self.tally.add(rows.kind, added := insertion.run())
        if insertion.has_filled:
            self.filled.add(rows.kind)
        return added == insertion.expected

    def completed(self, kind: Kind, row: Row, stored: Row) -> Row:
        """Return a staged row, with what its file has no column for taken from `stored`."""
        return completed(kind, row, stored, self.stage.headers.get((kind, self.source_of(row))))

    def refuse(self, kind: Kind, row: Row, error: LedgerError) -> None:
        fields = {name: row[name] for name in FIELDS[kind]}
        self.on_refusal(Refused(kind, self.source_of(row), row["line"], fields, error))

    def doubt_all(self, doubt: Doubt, kind: Kind, keys: FromClause) -> None:
        if first := self.connection.execute(select(keys).limit(1)).first():
            self.tally.doubt(doubt, kind, first._asdict(), count_rows(self.connection, keys))

    def source_of(self, row: Row) -> str:
        source: str = self.stage.sources[row["source_number"]]
        return source
