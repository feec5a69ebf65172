"""Whole columns as single cells, which the drivers pass on many times faster than rows.

Each function gives an aggregate, and the way to unpack its cells into one array. The aggregates of one query
all see their rows in the same order.
"""

import json
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy
from sqlalchemy import ColumnElement, Text, case, cast, func, literal, literal_column, select
from sqlalchemy.dialects.postgresql import JSON

from advice_ledger.analysis.effect.occasions import Column, to_ticks
from advice_ledger.errors import LedgerError
from advice_ledger.instants import LATEST
from advice_ledger.store.db.dialects import POSTGRESQL
from advice_ledger.store.tables.base import Instant
from advice_ledger.values import canonical_json

_POSTGRESQL_EPOCH = to_ticks(datetime(2000, 1, 1, tzinfo=UTC))
_NOTHING: ColumnElement[str] = literal_column("''")


class Packed(NamedTuple):
    aggregate: ColumnElement[Any]
    unpack: Callable[[Sequence[Any]], Column]


def instants(dialect: str, column: ColumnElement[Any], *, nullable: bool = False) -> Packed:
    """A null comes as the latest instant."""
    if nullable:
        column = func.coalesce(column, literal(LATEST, Instant))
    if dialect == POSTGRESQL:
        return Packed(
            func.string_agg(func.timestamptz_send(column), _NOTHING),
            lambda cells: numpy.frombuffer(b"".join(cells), ">i8") + _POSTGRESQL_EPOCH,
        )
    return Packed(func.group_concat(column, _NOTHING), _instants_in_text)


def _instants_in_text(cells: Sequence[str]) -> Column:
    try:
        without_zone = numpy.frombuffer("".join(cells).encode(), "S27").astype("S26")
        return without_zone.astype("datetime64[us]").view(numpy.int64)
    except ValueError:
        message = "the database holds something else where an instant belongs; another program has altered it"
        raise LedgerError(message, code="database_error") from None


def flags(dialect: str, condition: ColumnElement[bool]) -> Packed:
    join = func.string_agg if dialect == POSTGRESQL else func.group_concat
    return Packed(
        join(case((condition, literal_column("'1'")), else_=literal_column("'0'")), _NOTHING),
        lambda cells: numpy.frombuffer("".join(cells).encode(), numpy.uint8) == ord("1"),
    )


def numbers(dialect: str, column: ColumnElement[Any]) -> Packed:
    """A null comes as NaN."""
    if dialect == POSTGRESQL:
        return Packed(
            func.string_agg(func.float8send(func.coalesce(column, literal_column("'NaN'"))), _NOTHING),
            lambda cells: numpy.frombuffer(b"".join(cells), ">f8").astype(float),
        )
    # Unlike SQLite's own conversion to text, `quote` keeps every digit.
    return Packed(
        func.group_concat(func.quote(column)),
        lambda cells: numpy.array(
            ",".join(cells).replace("NULL", "nan").split(",") if cells else [], dtype=float
        ),
    )


def texts(dialect: str, column: ColumnElement[Any]) -> Packed:
    join = func.json_agg if dialect == POSTGRESQL else func.json_group_array
    return Packed(cast(join(column), Text), _from_json)


def metadata_values(dialect: str, metadata: ColumnElement[Any], key: str) -> Packed:
    """Each comes as text, which for anything but text is its JSON."""
    if dialect == POSTGRESQL:
        return texts(dialect, cast(metadata, JSON).op("->")(cast(key, Text)))
    members = func.json_each(metadata).table_valued("key", "type", "value")
    kind, value = members.c.type, members.c.value
    as_json = case(
        (kind.in_(["true", "false", "null"]), kind), (kind == "text", func.json_quote(value)), else_=value
    )
    return texts(dialect, func.json(select(as_json).where(members.c.key == key).scalar_subquery()))


def _from_json(cells: Sequence[str]) -> Column:
    once: dict[str | None, str | None] = {}
    values = (
        each if each is None or type(each) is str else canonical_json(each)
        for cell in cells
        for each in json.loads(cell)
    )
    return numpy.array([once.setdefault(each, each) for each in values], dtype=object)


def unpack(columns: Sequence[Packed], rows: Sequence[Sequence[Any]]) -> list[Column]:
    """Return an array for each of the columns, which are the last of each row's cells."""
    return [
        each.unpack([row[place] for row in rows if row[place] is not None])
        for place, each in enumerate(columns, start=-len(columns))
    ]
