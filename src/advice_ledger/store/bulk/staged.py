"""Staged rows of one kind, and how to compare them with the ledger's, on one server or on Citus."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Select, Table, and_, exists, func, select, true

from advice_ledger.batches import FIELDS
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import CHUNK_SIZE, fenced, same
from advice_ledger.store.records.rows import KEY_FIELDS, Row, standing
from advice_ledger.store.tables.records import RECORD_TABLES

# A condition between staged rows and the table of their kind.
Matching = Callable[[FromClause], ColumnElement[bool]]


@dataclass(frozen=True, slots=True)
class StagedRows:
    """The rows of `table` that are in `part`. `on_workers` says that Citus has spread the ledger's own."""

    connection: Connection
    kind: Kind
    table: FromClause
    on_workers: bool
    part: ColumnElement[bool] = field(default_factory=true)

    @property
    def target(self) -> Table:
        return RECORD_TABLES[self.kind]

    @property
    def key(self) -> tuple[str, ...]:
        return KEY_FIELDS[self.kind]

    def select(self) -> Select[*tuple[Any, ...]]:
        return select(self.table).where(self.part)

    def count(self) -> int:
        return count_rows(self.connection, self.select().subquery())

    def for_joining(self) -> FromClause:
        # Citus cannot join a temporary table to a distributed one, but it can send a result to the workers.
        return (fenced(self.select()) if self.on_workers else self.select()).subquery("staged")

    def select_absent(self, matching: Matching) -> Select[*tuple[Any, ...]]:
        """Select the rows that have no match in the ledger, in key order."""
        return self.select().where(~self.are_stored(matching)).order_by(*self.table.c[self.key])

    def are_stored(self, matching: Matching) -> ColumnElement[bool]:
        """Return the condition that a staged row has a match in the ledger."""
        if not self.on_workers:
            return exists().where(matching(self.table)).correlate_except(self.target)
        rows, place = self.for_joining(), ("source_number", "line", *self.key)
        found = fenced(select(*rows.c[place]).join(self.target, matching(rows))).subquery("found")
        return exists().where(same(found, self.table, *place)).correlate_except(found)

    def as_any_revision(self, rows: FromClause) -> ColumnElement[bool]:
        others = (name for name in FIELDS[self.kind] if name not in self.key)
        content = (self.target.c[name].is_not_distinct_from(rows.c[name]) for name in others)
        return and_(same(self.target, rows, *self.key), *content)

    def as_they_stand(self, rows: FromClause) -> ColumnElement[bool]:
        return and_(self.as_any_revision(rows), standing(self.kind))


def count_rows(connection: Connection, rows: FromClause) -> int:
    return connection.execute(select(func.count()).select_from(rows)).scalar_one()


def has_rows(connection: Connection, rows: FromClause) -> bool:
    return connection.scalar(select(true()).select_from(rows).limit(1)) is not None


def in_chunks(connection: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[list[Row]]:
    with connection.execute(query.execution_options(yield_per=CHUNK_SIZE)) as result:
        names = list(result.keys())
        for chunk in result.partitions():
            yield [dict(zip(names, row, strict=True)) for row in chunk]
