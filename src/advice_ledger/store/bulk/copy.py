"""Appending rows in the fastest way that each database has."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, Double, Integer, Table, Text

from advice_ledger.store.db.dialects import can_copy, chunks, on_postgresql, qualified_name
from advice_ledger.store.db.waits import stop_if_cancelled
from advice_ledger.store.tables.base import Instant, instant_text

# Some rows, given column by column. A column may be endless, such as one value repeated.
Block = Iterable[Iterable[Any]]

_COPY_TYPES: dict[type, str] = {
    Text: "text",
    Instant: "timestamptz",
    Boolean: "bool",
    Double: "float8",
    Integer: "int4",
    BigInteger: "int8",
}


def load_mappings(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    names = table.c.keys()
    load_columns(connection, table, names, [[[row[name] for row in rows] for name in names]])


def load_columns(connection: Connection, table: Table, names: Sequence[str], blocks: Iterable[Block]) -> None:
    """Append the blocks' rows. Whatever makes the blocks must leave the connection alone meanwhile."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    target = f"{qualified_name(connection, table)} ({', '.join(map(quote, names))})"
    types = [type(table.c[name].type) for name in names]
    driver: Any = connection.connection.driver_connection
    if can_copy(connection):
        with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types([_COPY_TYPES[each] for each in types])
            write_row = copy.write_row
            for block in blocks:
                stop_if_cancelled()
                for row in zip(*block, strict=False):
                    write_row(row)
        return
    if on_postgresql(connection):
        for rows in chunks(row for block in blocks for row in zip(*block, strict=False)):
            stop_if_cancelled()
            connection.execute(table.insert(), [dict(zip(names, row, strict=True)) for row in rows])
        return
    statement = f"INSERT INTO {target} VALUES ({', '.join('?' * len(names))})"
    for block in blocks:
        stop_if_cancelled()
        columns = (
            [instant and instant_text(instant) for instant in column] if type_ is Instant else column
            for type_, column in zip(types, block, strict=True)
        )
        driver.cursor().executemany(statement, zip(*columns, strict=False))
