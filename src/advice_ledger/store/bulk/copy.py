"""Appending rows in the fastest way that each database has."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import BigInteger, Boolean, Connection, Double, Integer, Table, Text

from advice_ledger.store.db.dialects import can_copy, chunks, on_postgresql, qualified_name
from advice_ledger.store.db.waits import stop_if_cancelled
from advice_ledger.store.tables.base import Instant, instant_text

# Some rows, given column by column. A column may be endless, such as one value repeated.
Block = Iterable[Iterable[Any]]

_ROWS_A_STATEMENT = 25
_AS_INTEGER = {None: None, False: 0, True: 1}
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
    for block in blocks:
        stop_if_cancelled()
        columns = (_for_sqlite(type_, column) for type_, column in zip(types, block, strict=True))
        cells = list(chain.from_iterable(zip(*columns, strict=False)))
        _insert_cells(driver, target, len(names), cells)


def _for_sqlite(type_: type, column: Iterable[Any]) -> Iterable[Any]:
    if type_ is Instant:
        return [instant and instant_text(instant) for instant in column]
    # The driver would look for an adapter at every boolean.
    return map(_AS_INTEGER.__getitem__, column) if type_ is Boolean else column


def _insert_cells(driver: Any, target: str, width: int, cells: Sequence[Any]) -> None:
    """Many rows to a statement, which takes a third less time than one to each."""
    row, step = f"({', '.join('?' * width)})", width * _ROWS_A_STATEMENT
    whole = len(cells) - len(cells) % step
    for start, stop, rows in ((0, whole, _ROWS_A_STATEMENT), (whole, len(cells), 1)):
        groups = (cells[at : at + width * rows] for at in range(start, stop, width * rows))
        driver.cursor().executemany(f"INSERT INTO {target} VALUES {', '.join([row] * rows)}", groups)
