"""The readings that stand, a few whole series at a time, as columns."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import numpy
from sqlalchemy import Connection, Executable, Integer, bindparam, func, select, true

from advice_ledger.analysis.effect.windows import Readings
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.records import Kind
from advice_ledger.store.db.citus import is_distributed
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, on_postgresql, same
from advice_ledger.store.effect import packing
from advice_ledger.store.grades.windows import is_bad, value_limits
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.records import observation_retractions, observations, series

# A page holds about this many readings. The first is short, since nothing is known of the series' lengths yet.
_READINGS_A_PAGE = 400_000
_FIRST_PAGE, _LONGEST_PAGE = 16, 20_000
_MOST_PARSED = 20_000
_STANDS = standing(Kind.OBSERVATIONS)


class _Shape(NamedTuple):
    dialect: str
    lateral: bool
    values: bool
    has_limits: bool
    has_retractions: bool


class SeriesLoader:
    """For use within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lateral = on_postgresql(connection) and not is_distributed(connection)
        self._retracted = defaultdict[str, set[str]](set)
        with_retractions = select(*observation_retractions.c["check_key", "subject_id"]).distinct()
        for check_key, subject_id in connection.execute(with_retractions):
            self._retracted[check_key].add(subject_id)

    def pages(
        self, check_key: str, subjects: Sequence[str], limits: GradeSettings, *, values: bool
    ) -> Iterator[Readings]:
        """Yield a series for each subject in turn, with its `values` or else whether each reading is bad."""
        start, length = 0, _FIRST_PAGE
        while start < len(subjects):
            page = self._load(check_key, subjects[start : start + length], limits, values)
            yield page
            start += length
            length = min(length * _READINGS_A_PAGE // (len(page.at) + 1) + 1, 16 * length, _LONGEST_PAGE)

    def _load(self, check_key: str, subjects: Sequence[str], limits: GradeSettings, values: bool) -> Readings:
        bounds, rows, retracted = value_limits(limits), list[Sequence[Any]](), self._retracted[check_key]
        # Only the few series with a retraction need the table. The index has everything else.
        for has_retractions in (True, False):
            shape = _Shape(
                self._connection.dialect.name, self._lateral, values, bool(bounds), has_retractions
            )
            query, columns = _packed_series(shape)
            if given := [each for each in enumerate(subjects) if (each[1] in retracted) == has_retractions]:
                rows += self._connection.execute(query, {**as_given(given), "check_key": check_key, **bounds})
        rows.sort(key=lambda row: row[0])
        sizes = numpy.zeros(len(subjects), dtype=int)
        sizes[[row[0] for row in rows]] = [row[1] for row in rows]
        return Readings(sizes, *packing.unpack(columns, rows))


@cache
def _packed_series(shape: _Shape) -> tuple[Executable, list[packing.Packed]]:
    given, each = given_rows(shape.dialect, position=Integer, subject_id=Key), observations.c
    columns = [
        packing.instants(shape.dialect, each.observed_at),
        packing.numbers(shape.dialect, each.value)
        if shape.values
        else packing.flags(shape.dialect, is_bad(shape.has_limits)),
    ]
    query = select(func.count().label(None), *(column.aggregate.label(None) for column in columns)).where(
        each.subject_id == given.c.subject_id,
        each.check_key == bindparam("check_key"),
        *([_STANDS] if shape.has_retractions else []),
    )
    if shape.lateral:  # which needs no sort, but Citus and SQLite cannot run it
        packed = query.correlate(given).lateral()
        return select(given.c.position, packed).join_from(given, packed, true()), columns
    # With the subject among the keys, Citus finishes each series on the worker that holds it.
    grouped = query.with_only_columns(given.c.position, *query.selected_columns)
    return grouped.group_by(given.c.position, each.subject_id), columns


def load_subjects(connection: Connection, check_key: str) -> Iterator[str]:
    """Yield the subjects that have had a reading on a check."""
    query = select(series.c.subject_id).where(series.c.check_key == check_key, series.c.version > 0)
    yield from connection.scalars(query)


def load_unread_checks(connection: Connection, check_keys: Collection[str]) -> set[str]:
    """Return those of these checks that have no series."""
    query = select(series.c.check_key).where(series.c.version > 0).distinct()
    return set(check_keys).difference(
        *(connection.scalars(query.where(series.c.check_key.in_(some))).all() for some in chunks(check_keys))
    )


def load_checks_of(connection: Connection, subjects: Collection[str]) -> list[str]:
    """Return the check of each series that these subjects have."""
    query = select(series.c.check_key).where(series.c.version > 0).order_by(series.c.check_key)
    return [
        each
        for some in chunks(subjects)
        for each in connection.scalars(query.where(series.c.subject_id.in_(some)))
    ]


def load_ends(
    connection: Connection, check_key: str, subjects: Collection[str]
) -> list[tuple[float | None, dict[str, Any]]]:
    """Return the value and the metadata of these subjects' first and last readings."""
    its = select().where(same(observations, series, "subject_id", "check_key"), _STANDS).limit(1)
    cells = (
        its.add_columns(column).order_by(end).scalar_subquery()
        for end in (observations.c.observed_at, observations.c.observed_at.desc())
        for column in observations.c["value", "metadata"]
    )
    query = select(*cells).where(series.c.check_key == check_key, series.c.subject_id.in_(subjects))
    found = [end for row in connection.execute(query) for end in (row[:2], row[2:])]
    return [(value, json.loads(text or "{}")) for value, text in found]


def load_with_currencies(
    connection: Connection, check_key: str, subjects: Collection[str]
) -> list[tuple[float | None, dict[str, Any]]]:
    """Like `load_ends`, for each reading that may name a currency. Of very many, the newest and the ends."""
    each, text = observations.c, func.lower(observations.c.metadata)
    query = (
        select(each.value, each.metadata)
        .where(each.check_key == check_key, each.subject_id.in_(subjects), _STANDS)
        .where(text.contains("currency") | text.contains("ccy"))
        .order_by(each.observed_at.desc(), each.id)
    )
    found = [(value, json.loads(text)) for value, text in connection.execute(query.limit(_MOST_PARSED))]
    return found if len(found) < _MOST_PARSED else found + load_ends(connection, check_key, subjects)


def load_farthest(
    connection: Connection, subject_id: str, check_key: str, span: tuple[datetime, datetime], usual: float
) -> tuple[str, datetime, float] | None:
    """Return the id, instant and value of the reading in a span that is farthest from the usual value."""
    each = observations.c
    query = (
        select(each.id, each.observed_at, each.value)
        .where(each.subject_id == subject_id, each.check_key == check_key, each.observed_at.between(*span))
        .where(each.value.is_not(None), _STANDS)
        .order_by(func.abs(each.value - usual).desc(), each.id)
    )
    row = connection.execute(query.limit(1)).first()
    return row and (row.id, row.observed_at, row.value)
