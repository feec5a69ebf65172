"""Means of the readings that stand, around an instant of each subject's: on each side of it, or step by step."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    Executable,
    Integer,
    Subquery,
    case,
    cast,
    func,
    literal_column,
    select,
)

from advice_ledger.analysis.effect.conclusion import LARGEST_MEAN
from advice_ledger.analysis.effect.settings import Measure
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import POSTGRESQL, as_given, chunks, given_rows, same
from advice_ledger.store.grades.windows import is_bad
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.records import observations


class Span(NamedTuple):
    """One series from `first` to `last`, without the instant `at`. Only steps need `step_seconds`."""

    subject_id: str
    check_key: str
    at: datetime
    first: datetime
    last: datetime
    step_seconds: int = 1


class Sides(NamedTuple):
    """The counts are of the readings that could be measured. `readings_after` has those with no value too."""

    before: float | None = None
    after: float | None = None
    count_before: int = 0
    count_after: int = 0
    readings_after: int = 0
    earliest: datetime | None = None
    latest: datetime | None = None


def load_sides(
    connection: Connection, spans: Sequence[Span], policy: GradePolicy, measure: Measure
) -> list[Sides]:
    found = [Sides()] * len(spans)
    for position, *cells in _run(connection, _by_side, spans, policy, measure):
        found[position] = Sides._make(cells)
    return found


def load_steps(
    connection: Connection, spans: Sequence[Span], policy: GradePolicy, measure: Measure
) -> list[list[tuple[int, float]]]:
    """Return each span's mean in each step from `at`. Steps count from 1 after it, and from -1 before it."""
    found: list[list[tuple[int, float]]] = [[] for _ in spans]
    for position, step, mean in _run(connection, _by_step, spans, policy, measure):
        found[position].append((step, mean))
    return found


def _run(
    connection: Connection,
    summarise: Callable[[Subquery], Executable],
    spans: Sequence[Span],
    policy: GradePolicy,
    measure: Measure,
) -> Iterator[Sequence[Any]]:
    by_limits = defaultdict(list)
    for position, span in enumerate(spans):
        settings = policy.for_check(span.check_key)
        by_limits[settings.bad_above, settings.bad_below].append((position, *span))
    for (above, below), rows in by_limits.items():
        query = summarise(_readings(connection.dialect.name, measure, (above, below) != (None, None)))
        for chunk in chunks(rows):
            yield from connection.execute(query, {**as_given(chunk), "bad_above": above, "bad_below": below})


@cache
def _readings(dialect: str, measure: Measure, has_limits: bool) -> Subquery:
    instants = dict.fromkeys(("at", "first", "last"), Instant)
    given = given_rows(dialect, position=Integer, subject_id=Key, check_key=Key, **instants, step=BigInteger)
    observed_at, value = observations.c.observed_at, observations.c.value
    # Capped, so that a sum cannot overflow, but far above what the estimate will accept.
    cap = _number(LARGEST_MEAN * 1e20).cast(Double)
    amount = (
        case((value > cap, cap), (value < -cap, -cap), else_=value)
        if measure is Measure.VALUE
        else case((is_bad(has_limits), _number(1)), else_=_number(0))
    )
    seconds = func.abs(_seconds(dialect, observed_at) - _seconds(dialect, given.c.at), type_=BigInteger)
    # A tenth of a step late is still on time, since months and years differ in length.
    steps = (seconds * _number(10) + given.c.step * _number(9)) // (given.c.step * _number(10))
    return (
        select(
            given.c.position,
            observations.c.subject_id,
            observed_at,
            (observed_at > given.c.at).label("is_after"),
            cast(amount, Double).label("amount"),
            steps.label("steps"),
        )
        .join_from(given, observations, same(given, observations, "subject_id", "check_key"))
        .where(observed_at.between(given.c.first, given.c.last), observed_at != given.c.at)
        .where(standing(Kind.OBSERVATIONS))
        .subquery()
    )


@cache
def _by_side(readings: Subquery) -> Executable:
    each = readings.c
    sides = (~each.is_after, each.is_after)
    # With the subject among the keys, Citus finishes each mean on the worker that holds its readings.
    return select(
        each.position,
        *(func.avg(each.amount).filter(side) for side in sides),
        *(func.count(each.amount).filter(side) for side in sides),
        func.count().filter(each.is_after),
        func.min(each.observed_at),
        func.max(each.observed_at),
    ).group_by(each.position, each.subject_id)


@cache
def _by_step(readings: Subquery) -> Executable:
    each = readings.c
    steps = case((each.steps > _number(0), each.steps), else_=_number(1))
    step = case((each.is_after, steps), else_=-steps)
    query = select(each.position, step, func.avg(each.amount)).where(each.amount.is_not(None))
    return query.group_by(each.position, each.subject_id, step)


def _seconds(dialect: str, instant: ColumnElement[datetime]) -> ColumnElement[int]:
    if dialect == POSTGRESQL:
        return cast(func.date_part(literal_column("'epoch'"), instant), BigInteger)
    return cast(func.strftime("%s", func.substr(instant, 1, 19)), BigInteger)


def _number(number: float) -> ColumnElement[int]:
    """Spelt out, since PostgreSQL cannot tell that two parameters are the same when it groups."""
    return literal_column(repr(number), BigInteger)
