"""The first half of an import: batches go into temporary tables, and no lock is taken."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import groupby, repeat, starmap
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Index,
    Integer,
    MetaData,
    Select,
    Table,
    Text,
    case,
    cast,
    func,
    select,
)
from sqlalchemy.schema import CreateIndex, CreateTable, DropTable
from sqlalchemy.types import TypeEngine

from advice_ledger.batches import COLUMNS, ColumnBatch, Header
from advice_ledger.records import Kind
from advice_ledger.store.bulk.copy import load_columns
from advice_ledger.store.db.dialects import POSTGRESQL, on_postgresql
from advice_ledger.store.tables.records import RECORD_TABLES

# Without the interval, the server notices a killed importer only when its statement ends, and keeps its locks
# until then. Servers on Windows refuse it. JIT would spend a second on each statement about unanalysed rows.
# With the default work_mem, every sort and hash of a large import would go through the disk.
_TUNE_TRANSACTION = """
    DO $$ BEGIN
        SET LOCAL jit = off;
        PERFORM set_config(name, '-1', true) FROM pg_settings WHERE name = 'citus.max_intermediate_result_size';
        PERFORM set_config(name, '64MB', true) FROM pg_settings
            WHERE name = 'work_mem' AND current_setting('work_mem') = '4MB';
        BEGIN
            PERFORM set_config('client_connection_check_interval', '500ms', true);
        EXCEPTION WHEN invalid_parameter_value THEN NULL;
        END;
    END $$
"""


class Stage:
    """Rows that wait to be merged. Use it in `Database.writing(lock_later=True)`."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.sources: list[str] = []
        self.counts: dict[Kind, int] = {}
        self.without_ids: set[Kind] = set()
        self.headers: dict[tuple[Kind, str], Header] = {}
        self.empty_columns: dict[tuple[Kind, str], set[str]] = {}
        self._created: list[Table] = []
        self.tune_transaction()

    def put(self, batches: Iterable[ColumnBatch]) -> None:
        """Stage every batch. Those alike share one COPY, so that the server stores while Python reads on."""
        for (table, names), alike in groupby(
            map(self._place, batches), key=lambda each: (each[0], tuple(each[1]))
        ):
            load_columns(
                self.connection, self._create(table), names, (columns.values() for _, columns in alike)
            )

    def table(self, kind: Kind) -> Table:
        """Return the staged rows of one kind, each with its final id, its `source_number` and its `line`."""
        dialect = self.connection.dialect.name
        table = self._create(_stage_table(dialect, kind, numbered=True))
        unnumbered = _stage_table(dialect, kind, numbered=False)
        if unnumbered in self._created:
            # Counted here because a counter for each row would not fit in the importer's memory.
            row = unnumbered.c
            nth = func.row_number().over(
                partition_by=(row.id, row.source_number, row.derived), order_by=row.line
            )
            final_id = case((row.derived, row.id + "-" + cast(nth, Text)), else_=row.id)
            rows = select(*(final_id if column.name == "id" else row[column.name] for column in table.c))
            self.connection.execute(table.insert().from_select(list(table.c), rows))
            self._drop(unnumbered)
        return table

    def keep(self, name: str, query: Select[*tuple[Any, ...]]) -> Table:
        """Return a temporary table with the rows of a query."""
        columns = ((each.name, each.type) for each in query.selected_columns)
        table = self._create(_kept_table(self.connection.dialect.name, name, *columns))
        self.connection.execute(table.insert().from_select(list(table.c), query))
        return table

    def sort(self, table: Table, *key: str) -> None:
        """SQLite looks up row after row, three times as fast in key order. PostgreSQL would rather hash."""
        if not on_postgresql(self.connection):
            # With every column, so that reading in that order never goes back to the table.
            self.index(table, *dict.fromkeys([*key, *table.c.keys()]))

    def index(self, table: Table, *names: str) -> None:
        # On a copy of the table, which is shared between imports.
        index = Index(f"{table.name}_by_{names[0]}", *table.to_metadata(MetaData()).c[names])
        self.connection.execute(CreateIndex(index))

    def tune_transaction(self) -> None:
        """Set the server up for bulk work, until the transaction ends."""
        if on_postgresql(self.connection):
            self.connection.exec_driver_sql(_TUNE_TRANSACTION)

    def drop(self) -> None:
        """Call this last. After a failure, the rollback drops the tables instead."""
        for table in list(self._created):
            self._drop(table)

    def _place(self, batch: ColumnBatch) -> tuple[Table, dict[str, Iterable[Any]]]:
        if batch.source not in self.sources:
            self.sources.append(batch.source)
        if batch.lines:
            self.counts[batch.kind] = self.counts.get(batch.kind, 0) + len(batch.lines)
        columns: dict[str, Iterable[Any]] = {
            **batch.columns,
            "line": batch.lines,
            "source_number": repeat(self.sources.index(batch.source)),
        }
        if batch.checksums is not None:
            columns["checksum"] = batch.checksums
        if batch.header is not None:
            self._note_header(batch, batch.header)
        numbered = batch.derived is None or not any(batch.derived)
        if not numbered:
            self.without_ids.add(batch.kind)
            columns["derived"] = batch.derived or ()
        return _stage_table(self.connection.dialect.name, batch.kind, numbered=numbered), columns

    def _note_header(self, batch: ColumnBatch, header: Header) -> None:
        place = batch.kind, batch.source
        empty = {name for name, cells in batch.columns.items() if all(cell is None for cell in cells)}
        self.empty_columns[place] = empty & self.empty_columns.get(place, empty)
        # A file of labels may have the column for calls, left blank.
        lacking = header.lacking | (empty & {"engine_judgment"})
        so_far = self.headers.get(
            place, Header(lacking, header.names)
        )  # in JSON, later rows can have more keys
        self.headers[place] = Header(lacking & so_far.lacking, header.names | so_far.names)

    def _create(self, table: Table) -> Table:
        if table not in self._created:
            # An import that failed after committing a chunk leaves its tables on the connection.
            self.connection.execute(DropTable(table, if_exists=True))
            self.connection.execute(CreateTable(table))
            self._created.append(table)
        return table

    def _drop(self, table: Table) -> None:
        self.connection.execute(DropTable(table))
        self._created.remove(table)


@cache
def _stage_table(dialect: str, kind: Kind, *, numbered: bool) -> Table:
    return Table(
        f"ledger_staged_{kind}" + ("" if numbered else "_unnumbered"),
        MetaData(),
        *(Column(name, RECORD_TABLES[kind].c[name].type) for name in COLUMNS[kind]),
        Column("source_number", Integer),
        Column("line", BigInteger),
        Column("checksum", BigInteger),
        *(() if numbered else (Column("derived", Boolean),)),
        schema=_temporary(dialect),
    )


@lru_cache
def _kept_table(dialect: str, name: str, *columns: tuple[str, TypeEngine[Any]]) -> Table:
    """SQLAlchemy would compile every statement about a new `Table` again."""
    return Table(f"ledger_staged_{name}", MetaData(), *starmap(Column, columns), schema=_temporary(dialect))


def _temporary(dialect: str) -> str:
    return "pg_temp" if dialect == POSTGRESQL else "temp"
