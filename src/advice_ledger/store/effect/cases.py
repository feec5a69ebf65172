"""Many decisions at once, each with as little of its saved grade as an analysis needs."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from advice_ledger.analysis.grading.rule import Question
from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.analysis.groups import Grouping
from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, given_rows
from advice_ledger.store.grades.heads import ITS_SERIES
from advice_ledger.store.grades.settings import settings_from_json
from advice_ledger.store.grades.windows import is_bad, value_limits
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.grades import grade_settings, heads
from advice_ledger.store.tables.records import observations, series


class CaseRow(NamedTuple):
    """`version` is the series' own. From `checked_version` on, all is `None` until the first grade."""

    decided_at: datetime
    decision_id: str
    source: str | None
    check_key: str
    status: str
    subject_id: str
    basis: str
    superseded_at: datetime | None
    version: int
    checked_version: int | None
    settings_id: str | None
    verdict: str

    @property
    def question(self) -> Question:
        asked = self.status, self.basis, self.decided_at, self.superseded_at
        return Question("", self.subject_id, self.check_key, *asked)


_CASES = select(
    *heads.c[CaseRow._fields[:8]],
    func.coalesce(series.c.version, 0),
    *heads.c["series_version", "settings_id", "verdict"],
).outerjoin_from(heads, series, ITS_SERIES)


def load_case_rows(
    connection: Connection, only: tuple[Grouping, Collection[str]] | None
) -> Iterator[CaseRow]:
    """Return the decisions that stand, or `only` some groups'."""
    query, parameters = _CASES.where(~heads.c.retracted), {}
    if only is not None:
        names = select(given_rows(connection.dialect.name, name=Key))
        query, parameters = query.where(heads.c[only[0]].in_(names)), as_given([(each,) for each in only[1]])
    return map(CaseRow._make, connection.execute(query, parameters).all())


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
    bounds = value_limits(limits)
    # By way of the series, since no index of the readings starts with their check.
    subjects = select(series.c.subject_id).where(series.c.check_key == check_key).limit(among)
    readings = select(is_bad(bool(bounds)).label("bad")).where(
        observations.c.subject_id.in_(subjects),
        observations.c.check_key == check_key,
        standing(Kind.OBSERVATIONS),
    )
    some = readings.limit(among).subquery()
    return (
        connection.execute(select(some).where(some.c.bad.is_not(True)).limit(1), bounds).first() is not None
    )
