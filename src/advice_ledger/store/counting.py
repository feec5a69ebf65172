"""Counting many decisions' windows in the database, by the rules of `analysis.grading.windows`."""

from collections.abc import Sequence
from functools import cache
from operator import sub

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Integer,
    Select,
    and_,
    bindparam,
    func,
    literal_column,
    or_,
    select,
)

from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.grading.windows import Counts, Question, window_bounds
from advice_ledger.instants import EARLIEST, LATEST
from advice_ledger.records import Kind
from advice_ledger.store.rows import retraction_of
from advice_ledger.store.sql import as_given, given_rows, same
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.records import observations


def count_windows(
    connection: Connection, asked: Sequence[tuple[Question, int]], settings: GradeSettings
) -> list[Counts]:
    """Return the counts for each (question, series version), in order.

    Retracted readings are counted apart and subtracted, so that the big count needs only the covering index.
    """
    rows = []
    for position, (question, version) in enumerate(asked):
        first, last = window_bounds(question, settings)
        bounds = (None if first is EARLIEST else first, None if last is LATEST else last)
        rows.append(
            (position, question.subject_id, question.check_key, version, question.decided_at, *bounds)
        )
    parameters = {**as_given(rows), "bad_above": settings.bad_above, "bad_below": settings.bad_below}
    by_value = settings.bad_above is not None or settings.bad_below is not None
    counts = [Counts()] * len(asked)
    for position, *added in connection.execute(
        counting(connection.dialect.name, by_value, False), parameters
    ):
        counts[position] = _to_counts(*added)
    for position, *retracted in connection.execute(
        counting(connection.dialect.name, by_value, True), parameters
    ):
        counts[position] = Counts._make(map(sub, counts[position], _to_counts(*retracted)))
    return counts


def _to_counts(total: int, *counted: int) -> Counts:
    baseline, _, _, _, after, _, at_boundary = counted
    return Counts._make((*counted, total - baseline - after - at_boundary))


@cache
def counting(dialect: str, by_value: bool, retracted: bool) -> Select[*tuple[int, ...]]:
    given = given_rows(
        dialect,
        position=Integer,
        subject_id=Key,
        check_key=Key,
        version=BigInteger,
        decided_at=Instant,
        first=Instant,
        last=Instant,
    )
    reading = observations.c
    source: FromClause = given.join(observations, _in_series(given, observations))
    if retracted:
        retractions, its_retraction = retraction_of(Kind.OBSERVATIONS, observations)
        source = given.join(retractions, _in_series(given, retractions)).join(observations, its_retraction)
    bad = _is_bad(by_value)
    baseline = and_(
        reading.observed_at < given.c.decided_at,
        or_(given.c.first.is_(None), reading.observed_at >= given.c.first),
    )
    after = and_(
        reading.observed_at > given.c.decided_at,
        or_(given.c.last.is_(None), reading.observed_at <= given.c.last),
    )
    result = and_(reading.exposed, after)
    counted = [part for window in (baseline, result, after) for part in (window, and_(window, bad))]
    counted.append(reading.observed_at == given.c.decided_at)
    return (
        select(given.c.position, func.count(), *(func.count().filter(condition) for condition in counted))
        .select_from(source)
        # With the subject among the keys, Citus finishes each count on the worker that holds its readings.
        .group_by(given.c.position, reading.subject_id)
    )


def _in_series(given: FromClause, table: FromClause) -> ColumnElement[bool]:
    return and_(same(given, table, "subject_id", "check_key"), table.c.version <= given.c.version)


def _is_bad(by_value: bool) -> ColumnElement[bool]:
    stored_as_bad = observations.c.state == literal_column("'bad'")
    if not by_value:
        return stored_as_bad
    value = observations.c.value
    above, below = (bindparam(name, type_=Double).cast(Double) for name in ("bad_above", "bad_below"))
    return or_(value > above, value < below, and_(value.is_(None), stored_as_bad))
