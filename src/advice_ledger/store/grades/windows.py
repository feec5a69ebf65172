"""Counting many decisions' windows in the database, by the rules of `analysis.grading.rule`."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import sub
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    Executable,
    FromClause,
    Integer,
    and_,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    true,
)

from advice_ledger.analysis.grading.rule import Counts, Question, window_bounds
from advice_ledger.analysis.grading.series import SortedSeries
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.records import Kind
from advice_ledger.store.db.citus import is_distributed
from advice_ledger.store.db.dialects import as_given, given_rows, on_postgresql, same
from advice_ledger.store.grades.readings import load_readings
from advice_ledger.store.records.rows import retraction_of
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.records import observations

_Condition = ColumnElement[bool]
# SQL goes through a series once for each decision. From about this many, loading it once is quicker.
_CROWD = 50


def count_windows(
    connection: Connection, asked: Sequence[tuple[Question, int]], settings: GradeSettings
) -> list[Counts]:
    """Return the counts for each (question, series version), in order."""
    counts = [Counts()] * len(asked)
    by_series: dict[tuple[str, str, int], list[int]] = defaultdict(list)
    for position, (question, version) in enumerate(asked):
        by_series[question.subject_id, question.check_key, version].append(position)
    alone = []
    for (subject_id, check_key, version), positions in by_series.items():
        if len(positions) < _CROWD:
            alone += positions
            continue
        series = SortedSeries(settings)
        series.add(load_readings(connection, subject_id, check_key, version=version))
        for position in positions:
            counts[position] = series.count(asked[position][0])
    if alone:
        counted = _count_in_sql(connection, [asked[position] for position in alone], settings)
        for position, each in zip(alone, counted, strict=True):
            counts[position] = each
    return counts


def _count_in_sql(
    connection: Connection, asked: Sequence[tuple[Question, int]], settings: GradeSettings
) -> list[Counts]:
    """Retracted readings are counted apart and subtracted, so that the big count needs only the covering index."""
    rows = []
    for position, (question, version) in enumerate(asked):
        first, last = window_bounds(question, settings)
        bounds = (None if first is EARLIEST else first, None if last is LATEST else last)
        rows.append(
            (position, question.subject_id, question.check_key, version, question.decided_at, *bounds)
        )
    limits = value_limits(settings)
    parameters = as_given(rows) | limits
    shape = _Shape(
        dialect=connection.dialect.name,
        lateral=on_postgresql(connection) and not is_distributed(connection),
        by_value=bool(limits),
        bounded=any(first or last for *_, first, last in rows),
    )
    counts = [Counts()] * len(asked)
    for row in connection.execute(_counting_added(shape), parameters).all():
        counts[row[0]] = _to_counts(row)
    for row in connection.execute(_counting_retracted(shape), parameters):
        counts[row[0]] = Counts._make(map(sub, counts[row[0]], _to_counts(row)))
    return counts


class _Shape(NamedTuple):
    """What a statement must allow for. Leaving out the rest saves a comparison on every reading."""

    dialect: str
    lateral: bool
    by_value: bool
    bounded: bool


def _to_counts(cells: Sequence[int]) -> Counts:
    _, before, baseline, baseline_bad, since, after, after_bad, result, result_bad, at_boundary = cells
    outside = before - baseline + since - after
    return Counts(baseline, baseline_bad, result, result_bad, after, after_bad, at_boundary, outside)


@cache
def _counting_added(shape: _Shape) -> Executable:
    given = _given(shape)
    if not shape.lateral:
        return _grouped(shape, given, given.join(observations, _in_series(given, observations)))
    # An aggregate over each side's own range of the index needs no sort and no statistics, and half as many
    # comparisons. Citus and SQLite cannot run it.
    query = select(given.c.position).select_from(given)
    for side, conditions in _sides(shape, given):
        counted = select(*(_count(*each) for each in conditions)).where(_in_series(given, observations), side)
        lateral = counted.correlate(given).lateral()
        query = query.add_columns(lateral).join(lateral, true())
    return query


@cache
def _counting_retracted(shape: _Shape) -> Executable:
    given = _given(shape)
    retractions, its_retraction = retraction_of(Kind.OBSERVATIONS, observations)
    retracted = given.join(retractions, _in_series(given, retractions)).join(observations, its_retraction)
    return _grouped(shape, given, retracted)


def _grouped(shape: _Shape, given: FromClause, source: FromClause) -> Executable:
    counted = (_count(side, *each) for side, conditions in _sides(shape, given) for each in conditions)
    query = select(given.c.position, *counted).select_from(source)
    # With the subject among the keys, Citus finishes each count on the worker that holds its readings.
    return query.group_by(given.c.position, observations.c.subject_id)


def _given(shape: _Shape) -> FromClause:
    series = {"subject_id": Key, "check_key": Key}
    instants = dict.fromkeys(("decided_at", "first", "last"), Instant)
    return given_rows(shape.dialect, position=Integer, **series, version=BigInteger, **instants)


def _sides(shape: _Shape, given: FromClause) -> list[tuple[_Condition, list[list[_Condition]]]]:
    """Return each side of the decision with what to count there, in the order that `_to_counts` reads."""
    observed_at, decided_at, exposed = observations.c.observed_at, given.c.decided_at, observations.c.exposed
    bad = is_bad(shape.by_value)
    baseline = [or_(given.c.first.is_(None), observed_at >= given.c.first)] if shape.bounded else []
    after = [or_(given.c.last.is_(None), observed_at <= given.c.last)] if shape.bounded else []
    return [
        (observed_at < decided_at, [[], baseline, [*baseline, bad]]),
        (observed_at > decided_at, [[], after, [*after, bad], [exposed, *after], [exposed, *after, bad]]),
        (observed_at == decided_at, [[]]),
    ]


def _count(*conditions: _Condition) -> ColumnElement[int]:
    return (func.count().filter(*conditions) if conditions else func.count()).label(None)


def _in_series(given: FromClause, table: FromClause) -> ColumnElement[bool]:
    return and_(same(given, table, "subject_id", "check_key"), table.c.version <= given.c.version)


def value_limits(settings: GradeSettings) -> dict[str, float | None]:
    """Return the parameters that `is_bad` needs to go by value, or none if it goes by state."""
    limits = {"bad_above": settings.bad_above, "bad_below": settings.bad_below}
    return limits if any(each is not None for each in limits.values()) else {}


def is_bad(by_value: bool) -> ColumnElement[bool]:
    stored_as_bad = observations.c.state == literal_column("'bad'")
    if not by_value:
        return stored_as_bad
    value = observations.c.value
    above, below = (bindparam(name, type_=Double).cast(Double) for name in ("bad_above", "bad_below"))
    return or_(value > above, value < below, and_(value.is_(None), stored_as_bad))
