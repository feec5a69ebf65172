"""Whole tables out of a database and into one, in a form that does not depend on which it is."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    inspect,
)
from sqlalchemy.types import TypeEngine

from advice_ledger.errors import InvalidValueError
from advice_ledger.store.bulk.copy import load_columns
from advice_ledger.store.bulk.staged import count_rows, has_rows
from advice_ledger.store.db.dialects import (
    can_copy,
    chunks,
    lock_tables,
    on_postgresql,
    qualified_name,
    sees_one_moment,
)
from advice_ledger.store.db.driver_errors import cause_of, integrity_errors, translated
from advice_ledger.store.db.engines import make_engine
from advice_ledger.store.db.schema import RETIRED_PREFIX, version_table
from advice_ledger.store.db.sqlite_locks import in_transaction
from advice_ledger.store.db.statistics import analyse
from advice_ledger.store.db.waits import stop_if_cancelled
from advice_ledger.store.tables import metadata
from advice_ledger.store.tables.base import Instant
from advice_ledger.store.tables.records import erasure_permits

# A table's columns in order, each with the name of its type.
Layout = Mapping[str, str]
_Batches = Generator[Sequence[Sequence[Any]], None, None]

# Few, because a row may hold several texts of 64 KB.
_BATCH_ROWS = 100

# Exports spell types by these names, so they can be added to and never changed.
_TYPES: Mapping[str, type[TypeEngine[Any]]] = {
    "text": Text,
    "instant": Instant,
    "boolean": Boolean,
    "float64": Double,
    "int32": Integer,
    "int64": BigInteger,
}
_TYPE_NAMES = {kind: name for name, kind in _TYPES.items()}
_INSTANT_AS_TEXT = """to_char(timezone('UTC', {}), 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')"""


class RowsRefusedError(InvalidValueError):
    """A constraint of the table refused one of a batch's rows."""


def layouts() -> dict[str, Layout]:
    """Return the tables that an export holds, each after those that it refers to."""
    return {
        table.name: {column.name: _TYPE_NAMES[type(column.type)] for column in table.c}
        for table in metadata.sorted_tables
        if table.info.get("exported", True) and table is not erasure_permits
    }


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path))


@contextmanager
def older_database(path: Path, revision: str) -> Iterator[tuple[Connection, dict[str, list[str]]]]:
    """Yield a transaction on a new SQLite ledger of an older schema, and its exported tables' column names."""
    from advice_ledger.store.db.migrations import migrate

    private, engine = {version_table.name, *metadata.tables} - layouts().keys(), make_engine(sqlite_url(path))
    try:
        with translated(str(path)), engine.begin() as connection:
            migrate(connection, revision)
            inspector = inspect(connection)
            names = (
                name
                for name in inspector.get_table_names()
                if name not in private and not name.startswith(RETIRED_PREFIX)
            )
            yield connection, {name: [each["name"] for each in inspector.get_columns(name)] for name in names}
    finally:
        engine.dispose()


def require_one_moment(connection: Connection) -> None:
    """Refuse a caller's transaction in which one table could be read later than another."""
    if not (sees_one_moment if on_postgresql(connection) else in_transaction)(connection):
        raise InvalidValueError(
            "an export must see one moment, which your transaction does not; leave out within"
        )


def dump_rows(connection: Connection, name: str) -> _Batches:
    """Yield a table in key order, in batches of rows that hold only JSON's scalars."""
    table, layout = metadata.tables[name], layouts()[name]
    quote, postgresql = connection.dialect.identifier_preparer.quote_identifier, on_postgresql(connection)
    cells = (
        _INSTANT_AS_TEXT.format(quote(column)) if postgresql and kind == "instant" else quote(column)
        for column, kind in layout.items()
    )
    key = ", ".join(quote(column.name) for column in table.primary_key)
    query = f"SELECT {', '.join(cells)} FROM {qualified_name(connection, table)} ORDER BY {key}"
    return (
        _stream(connection, query) if can_copy(connection) else _fetch(connection, query, [*layout.values()])
    )


def count_table(connection: Connection, name: str) -> int:
    return count_rows(connection, metadata.tables[name])


def claim_if_empty(connection: Connection) -> bool:
    """If the ledger holds nothing, keep other writers out until the transaction ends, and return `True`."""
    if not _is_empty(connection):
        return False
    lock_tables(connection, (metadata.tables[name] for name in layouts()), purpose="a restore")
    return _is_empty(connection)  # another writer may have come first


def load_rows(connection: Connection, name: str, layout: Layout, columns: Sequence[Sequence[Any]]) -> None:
    """Append rows, given column by column. The table is as `layout` says, which may not be as it is today."""
    table = Table(name, MetaData(), *(Column(column, _TYPES[kind]) for column, kind in layout.items()))
    try:
        load_columns(connection, table, list(layout), [columns])
    except integrity_errors() as error:
        raise RowsRefusedError(cause_of(error)) from error


def refresh_statistics(connection: Connection) -> None:
    """Or PostgreSQL would plan the first queries for empty tables."""
    for name in layouts():
        analyse(connection, metadata.tables[name])


def _is_empty(connection: Connection) -> bool:
    return not any(has_rows(connection, metadata.tables[name]) for name in layouts())


def _stream(connection: Connection, query: str) -> _Batches:
    """psycopg takes rows in chunks at a quarter of the cost of COPY's, which it takes one by one."""
    from psycopg import capabilities

    driver: Any = connection.connection.driver_connection
    size = _BATCH_ROWS if capabilities.has_stream_chunked() else 1
    # Binary, because a session's settings can round the text of a float.
    with driver.cursor() as cursor, closing(cursor.stream(query, binary=True, size=size)) as found:
        for rows in chunks(found, _BATCH_ROWS):
            stop_if_cancelled()
            yield rows


def _fetch(connection: Connection, query: str, kinds: Sequence[str]) -> _Batches:
    booleans = [index for index, kind in enumerate(kinds) if kind == "boolean"]
    with connection.exec_driver_sql(query, execution_options={"yield_per": _BATCH_ROWS}) as result:
        while rows := list(map(list, result.fetchmany(_BATCH_ROWS))):
            stop_if_cancelled()
            for index in booleans:
                for row in rows:
                    if row[index] is not None:
                        row[index] = bool(row[index])
            yield rows
