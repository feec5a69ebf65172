"""The second half of an import: staged rows join the ledger, by the same rules as `add_rows`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, Select, Table, and_, delete, func, select

from advice_ledger.batches import FIELDS
from advice_ledger.errors import LedgerError
from advice_ledger.records import Kind
from advice_ledger.store.bulk.insert import Insertion
from advice_ledger.store.bulk.lookalikes import IDENTITY, may_have_lookalikes, select_lookalikes
from advice_ledger.store.bulk.stage import Stage
from advice_ledger.store.bulk.staged import StagedRows, in_chunks
from advice_ledger.store.db.citus import is_distributed
from advice_ledger.store.db.sqlite_locks import take_write_lock
from advice_ledger.store.records.rows import Row
from advice_ledger.store.records.writes import settle
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import plural


class Refused(NamedTuple):
    """A staged row that contradicts the ledger. `row` has the record's fields, as in a batch."""

    kind: Kind
    source: str
    line: int
    row: Row
    error: LedgerError


class Merge:
    """Adds the new rows. The others are duplicates, or refused.

    `refuse` hears of each refused row, once. If it returns, the row is left out; if it raises, the caller
    rolls back.
    """

    def __init__(self, stage: Stage, stamp: Stamp, refuse: Callable[[Refused], None]) -> None:
        self.added: dict[Kind, int] = {}
        self.corrected = 0
        self._stage = stage
        self._connection = stage.connection
        self._stamp = stamp
        self._on_refusal = refuse
        self._lookalike_warnings: list[str] = []

    def run(self, commit: Callable[[Connection], None], commit_every: int | None) -> None:
        """With `commit_every`, `commit` is called after each run of that many lines."""
        tables = {kind: self._prepare(kind) for kind in Kind if kind in self._stage.counts}
        take_write_lock(self._connection)
        for kind, table in tables.items():
            self.added[kind] = 0
            staged = self._staged(kind, table)
            with self._minding_lookalikes(staged) if self._lacks_ids(staged) else nullcontext():
                self._merge_in_parts(self._narrow(staged), commit, commit_every)

    def warnings(self) -> list[str]:
        return self._lookalike_warnings

    def _merge_in_parts(
        self, rows: StagedRows, commit: Callable[[Connection], None], lines: int | None
    ) -> None:
        if lines is None:
            self._merge(rows)
            return
        for part in self._parts(rows, lines):
            self._merge(part)
            commit(self._connection)
            self._stage.tune_transaction()

    def _lacks_ids(self, rows: StagedRows) -> bool:
        return rows.kind in self._stage.without_ids and may_have_lookalikes(rows)

    @contextmanager
    def _minding_lookalikes(self, rows: StagedRows) -> Iterator[None]:
        found = select_lookalikes(rows, ~rows.are_stored(rows.as_any_revision)).subquery()
        if count := self._connection.scalar(select(func.count()).select_from(found)):
            self._lookalike_warnings.append(
                f"new {rows.kind} without ids look like edits: they have the {IDENTITY[rows.kind][1]} of "
                f"{plural(count, f'stored {rows.kind.noun}')}, and both old and new now count. "
                "If the new ones replace the old, run this import again with --update"
            )
        yield

    def _prepare(self, kind: Kind) -> Table:
        """Do what needs neither a lock nor a look at the ledger."""
        return self._stage.table(kind)

    def _narrow(self, rows: StagedRows) -> StagedRows:
        """Leave out the duplicates. Facts never change, so they can be found before any row is locked."""
        if self._connection.scalar(select(rows.target.c.id).limit(1)) is None:
            return rows
        self._stage.sort(cast("Table", rows.table), *rows.key)
        return self._keep(rows, rows.select_absent(rows.as_any_revision))

    def _keep(self, rows: StagedRows, query: Select[*tuple[Any, ...]]) -> StagedRows:
        return replace(rows, table=self._stage.keep(f"{rows.kind}_changed", query))

    def _staged(self, kind: Kind, table: Table) -> StagedRows:
        on_workers = kind is Kind.OBSERVATIONS and is_distributed(self._connection)
        return StagedRows(self._connection, kind, table, on_workers)

    def _parts(self, rows: StagedRows, lines: int) -> Iterator[StagedRows]:
        self._stage.index(cast("Table", rows.table), "line")
        line, done = rows.table.c.line, 0
        while (first := self._connection.scalar(select(func.min(line)).where(line >= done))) is not None:
            done = first + lines
            yield replace(rows, part=and_(line >= first, line < done))

    def _merge(self, rows: StagedRows) -> None:
        if not self._insert_all(rows):
            self._discard_stored(rows)
            self._settle_the_rest(rows)

    def _insert_all(self, rows: StagedRows) -> bool:
        """Add the rows whose ids are free, and return whether that was all of them."""
        insertion = Insertion(rows, self._stamp)
        self.added[rows.kind] += (added := insertion.run())
        return added == insertion.expected

    def _discard_stored(self, rows: StagedRows) -> None:
        table = cast("Table", rows.table)
        self._connection.execute(delete(table).where(rows.part, rows.are_stored(rows.as_any_revision)))

    def _settle_the_rest(self, rows: StagedRows) -> None:
        """Every row that is left differs from what is stored, or is a decision with no recommendation."""
        query = rows.select().order_by(rows.table.c.source_number, rows.table.c.line)
        for chunk in in_chunks(self._connection, query):
            for outcome in settle(self._connection, rows.kind, chunk, self._stamp):
                self.added[rows.kind] += outcome.added
                if outcome.error is not None:
                    self._refuse(rows.kind, outcome.row, outcome.error)

    def _refuse(self, kind: Kind, row: Row, error: LedgerError) -> None:
        fields = {name: row[name] for name in FIELDS[kind]}
        self._on_refusal(Refused(kind, self._source_of(row), row["line"], fields, error))

    def _source_of(self, row: Row) -> str:
        source: str = self._stage.sources[row["source_number"]]
        return source
