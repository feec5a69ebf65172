"""Many decisions at once, each with as little of its saved grade as an analysis needs."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, literal, select, tuple_

from advice_ledger.analysis.grading.rule import Question
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.groups import Grouping
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, given_rows
from advice_ledger.store.grades.heads import ITS_SERIES
from advice_ledger.store.grades.settings import settings_from_json
from advice_ledger.store.grades.snapshots import LATEST_SNAPSHOT
from advice_ledger.store.grades.windows import is_bad
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.grades import grade_settings, heads, snapshots
from advice_ledger.store.tables.records import observations, series

_PAGE_SIZE = 5000
_ORDER = (heads.c.subject_id, heads.c.check_key, heads.c.decision_id)


class CaseRow(NamedTuple):
    """`version` is the series' own. From `checked_version` on, all is `None` until the first grade."""

    subject_id: str
    check_key: str
    decision_id: str
    source: str | None
    recommendation_id: str
    status: str
    basis: str
    decided_at: datetime
    superseded_at: datetime | None
    version: int
    checked_version: int | None
    settings_id: str | None
    baseline_observations: int
    baseline_bad: int
    after_observations: int
    after_bad: int
    verdict: str
    refusal_codes: str

    @property
    def question(self) -> Question:
        return Question(self.recommendation_id, self.subject_id, self.check_key, *self[5:9])


_CASES = (
    select(
        *(heads.c[name] for name in CaseRow._fields[:9]),
        func.coalesce(series.c.version, 0),
        heads.c.series_version,
        *(snapshots.c[name] for name in CaseRow._fields[11:]),
    )
    .outerjoin_from(heads, series, ITS_SERIES)
    .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
)


def load_case_rows(
    connection: Connection, only: tuple[Grouping, Collection[str]] | None
) -> Iterator[list[CaseRow]]:
    """Yield pages of the decisions that stand, or of `only` some groups'. A series' decisions come together."""
    query, parameters = _CASES.where(~heads.c.retracted), {}
    if only is not None:
        names = select(given_rows(connection.dialect.name, name=Key))
        query, parameters = query.where(heads.c[only[0]].in_(names)), as_given([(each,) for each in only[1]])
    rest = query = query.order_by(*_ORDER).limit(_PAGE_SIZE)
    while True:
        page = list(map(CaseRow._make, connection.execute(rest, parameters).all()))
        yield page
        if len(page) < _PAGE_SIZE:
            return
        rest = query.where(tuple_(*_ORDER) > tuple_(*map(literal, page[-1][:3])))


def load_used_settings(connection: Connection) -> dict[str | None, GradeSettings]:
    rows = connection.execute(select(grade_settings.c.id, grade_settings.c.settings))
    return {id: settings_from_json(text) for id, text in rows}


def load_group_names(connection: Connection, by: Grouping) -> Sequence[str | None]:
    return connection.scalars(select(heads.c[by]).where(~heads.c.retracted).distinct()).all()


def load_sources(connection: Connection, check_key: str) -> Sequence[str | None]:
    """Return the sources whose advice on one check has been decided."""
    query = select(heads.c.source).where(~heads.c.retracted, heads.c.check_key == check_key)
    return connection.scalars(query.distinct()).all()


def has_good_reading(
    connection: Connection, check_key: str, limits: GradeSettings, *, among: int | None = None
) -> bool:
    """Look through all of a check's readings or, to bound the cost, only `among` so many of them."""
    bounds = {"bad_above": limits.bad_above, "bad_below": limits.bad_below}
    bad = is_bad(any(each is not None for each in bounds.values()))
    # By way of the series, since no index of the readings starts with their check.
    subjects = select(series.c.subject_id).where(series.c.check_key == check_key).limit(among)
    readings = select(bad.label("bad")).where(
        observations.c.subject_id.in_(subjects),
        observations.c.check_key == check_key,
        standing(Kind.OBSERVATIONS),
    )
    some = readings.limit(among).subquery()
    return (
        connection.execute(select(some).where(some.c.bad.is_not(True)).limit(1), bounds).first() is not None
    )
