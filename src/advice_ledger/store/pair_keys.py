"""What pairs are filtered and grouped by, in SQL: a field, a metadata key, a period or a band of confidence."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    ARRAY,
    JSON,
    ColumnElement,
    Connection,
    Double,
    Text,
    and_,
    case,
    cast,
    func,
    literal,
    literal_column,
    null,
    select,
    true,
    type_coerce,
)

from advice_ledger.analysis.breakdown import METADATA, Period, metadata_key
from advice_ledger.analysis.filters import PairFilter
from advice_ledger.store.db.dialects import on_postgresql
from advice_ledger.store.tables.records import pairs

NO_KEY = cast(null(), Text)


def word(text: str) -> ColumnElement[str]:
    """Return one of our own words as a constant, which PostgreSQL can match between SELECT and GROUP BY."""
    return literal_column(f"'{text}'", Text)


def unless_empty(column: ColumnElement[str]) -> ColumnElement[str]:
    """Empty text is a missing judgment, and comparing with a missing one gives null."""
    return func.nullif(column, word(""))


def passing(
    wanted: PairFilter, moment: ColumnElement[Any], source: ColumnElement[Any], group: ColumnElement[Any]
) -> ColumnElement[bool]:
    conditions = []
    if wanted.since is not None:
        conditions.append(moment >= wanted.since)
    if wanted.until is not None:
        conditions.append(moment < wanted.until)
    if wanted.source is not None:
        conditions.append(source == wanted.source)
    if wanted.group is not None:
        conditions.append(group == wanted.group)
    return and_(true(), *conditions)


def key_of(connection: Connection, field: str | None) -> ColumnElement[Any]:
    """Return a pair's value of a field or a metadata key. SQLite gives numbers as such, for `as_name`."""
    if field is None:
        return NO_KEY
    if field.startswith(METADATA):
        return metadata_value(connection, pairs.c.metadata, metadata_key(field))
    return pairs.c[field]


def metadata_value(connection: Connection, metadata: ColumnElement[str], key: str) -> ColumnElement[Any]:
    if on_postgresql(connection):
        # Not jsonb, which would respell numbers and reorder keys.
        return type_coerce(cast(metadata, JSON).op("->>")(cast(literal(key), Text)), Text)
    # A JSON path cannot spell every key.
    entries = func.json_each(metadata).table_valued("key", "value", "type")
    value = case((entries.c.type.in_([word("true"), word("false")]), entries.c.type), else_=entries.c.value)
    return select(value).where(entries.c.key == key).scalar_subquery()


def period_of(connection: Connection, moment: ColumnElement[Any], every: Period | None) -> ColumnElement[Any]:
    """Return what `Period.of` does."""
    if every is None:
        return NO_KEY
    if on_postgresql(connection):
        start = func.date_trunc(word(every), func.timezone(word("UTC"), moment))
        return func.to_char(start, word("YYYY-MM" if every is Period.MONTH else "YYYY-MM-DD"))
    day = func.substr(moment, literal_column("1"), literal_column("7" if every is Period.MONTH else "10"))
    return func.date(day, word("-6 days"), word("weekday 1")) if every is Period.WEEK else day


def bin_index(
    connection: Connection, confidence: ColumnElement[Any], edges: Sequence[float]
) -> ColumnElement[int]:
    """Return how many edges are at or below a confidence, or null. No product is taken, so no rounding moves it."""
    if on_postgresql(connection):
        return func.width_bucket(confidence, literal(list(edges), ARRAY(Double)))

    def bisect(low: int, high: int) -> ColumnElement[int]:
        if low == high:
            return literal_column(str(low))
        middle = (low + high) // 2
        return case((confidence < edges[middle], bisect(low, middle)), else_=bisect(middle + 1, high))

    return case((confidence.is_not(None), bisect(0, len(edges))))
