"""The few places where PostgreSQL and SQLite must be spoken to differently."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    Select,
    Subquery,
    Table,
    Text,
    and_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    type_coerce,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.types import TypeEngine

from advice_ledger.errors import InvalidValueError
from advice_ledger.store.tables.base import instant_text

_T = TypeVar("_T")
_Select = TypeVar("_Select", bound="Select[*tuple[Any, ...]]")

POSTGRESQL = "postgresql"
SNAPSHOT_LEVELS = ("repeatable read", "serializable")

# As many values as one statement binds, well under SQLite's limit of 32,766.
CHUNK_SIZE = 5000


def on_postgresql(connection: Connection) -> bool:
    return connection.dialect.name == POSTGRESQL


def can_copy(connection: Connection) -> bool:
    return connection.dialect.driver == "psycopg" and not connection.dialect.is_async


def upsert(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """Return an INSERT that can say what to do on a conflict."""
    return postgresql.insert(table) if dialect == POSTGRESQL else sqlite.insert(table)


def chunks(items: Iterable[_T], size: int = CHUNK_SIZE) -> Iterator[list[_T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def same(left: FromClause, right: FromClause, *names: str) -> ColumnElement[bool]:
    """Return the condition that two relations agree on these columns."""
    return and_(*(left.c[name] == right.c[name] for name in names))


def fenced(query: _Select) -> _Select:
    """Make the planner work out a subquery by itself, instead of merging it into the query around it."""
    return query.offset(literal_column("0"))


def qualified_name(connection: Connection, table: Table) -> str:
    """Return a table's quoted name, in the ledger's schema, for SQL that SQLAlchemy does not write."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    schema = connection.schema_for_object(table)
    return f"{quote(schema)}.{quote(table.name)}" if schema else quote(table.name)


def take_lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Hold a named lock until the transaction ends. On SQLite a writer holds the whole database already."""
    if on_postgresql(connection):
        lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        connection.execute(select(lock(_lock_key(name))))


def try_lock(connection: Connection, name: str, *, shared: bool = False) -> bool:
    """Like `take_lock`, but return `False` at once if another transaction holds it."""
    lock = func.pg_try_advisory_xact_lock_shared if shared else func.pg_try_advisory_xact_lock
    return not on_postgresql(connection) or bool(connection.scalar(select(lock(_lock_key(name)))))


def _lock_key(name: str) -> ColumnElement[int]:
    digest = hashlib.sha256(f"advice-ledger:{name}".encode()).digest()
    return cast(int.from_bytes(digest[:8], signed=True), BigInteger)


def sees_one_moment(connection: Connection) -> bool:
    """Whether a transaction on PostgreSQL is blind to what others commit after its first query."""
    return connection.scalar(select(func.current_setting("transaction_isolation"))) in SNAPSHOT_LEVELS


def lock_tables(connection: Connection, tables: Iterable[Table], *, purpose: str) -> None:
    """Keep other writers out until the transaction ends, for work that must then see every row."""
    if not on_postgresql(connection):
        return
    if sees_one_moment(connection):
        raise InvalidValueError(
            f"{purpose} must see every row, which a REPEATABLE READ or SERIALIZABLE transaction does not; "
            "use READ COMMITTED, or leave out within"
        )
    names = ", ".join(qualified_name(connection, table) for table in tables)
    connection.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")


def given_rows(dialect: str, /, **columns: TypeEngine[Any] | type[TypeEngine[Any]]) -> Subquery:
    """Return a relation over rows from Python, which `as_given` packs into one parameter.

    The statement is then the same for any number of rows, and the planner, which expects few, joins them
    through indexes: the cost follows the rows given, not the table. Floats may not survive; bind those.
    """
    packed = bindparam("given_rows", type_=Text)
    if dialect == POSTGRESQL:
        rows = func.jsonb_array_elements(cast(packed, postgresql.JSONB)).table_valued("value")
        cells = [
            cast(rows.c.value.op("->>")(literal_column(str(index))), type_).label(name)
            for index, (name, type_) in enumerate(columns.items())
        ]
    else:
        rows = func.json_each(packed).table_valued("value")
        cells = [
            type_coerce(func.json_extract(rows.c.value, literal_column(f"'$[{index}]'")), type_).label(name)
            for index, (name, type_) in enumerate(columns.items())
        ]
    # The limit tells the planner of a few rows, and stops it unpacking a cell for each row that it joins.
    return select(*cells).limit(bindparam("given_count", type_=Integer)).subquery("given")


def as_given(rows: Sequence[Sequence[str | int | datetime | None]]) -> dict[str, str | int]:
    packed = json.dumps(rows, default=instant_text, ensure_ascii=False, separators=(",", ":"))
    return {"given_rows": packed, "given_count": len(rows)}
