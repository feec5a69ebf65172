"""Queries across decisions: the latest grade of each, and counts of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, TextClause, func, or_, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store.heads import ITS_SERIES, is_stale
from advice_ledger.store.snapshots import LATEST_SNAPSHOT, WITH_SETTINGS, with_settings
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series
from advice_ledger.store.tables.reviews import MIGHT_BE


class Tally(NamedTuple):
    """How many decisions share these. `verdict` is `None` for those that have never been graded."""

    status: str
    verdict: str | None
    refusal_codes: str | None
    stale: bool
    decisions: int


def load_latest(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy, *, after: str | None, limit: int
) -> list[Snapshot]:
    """Return a page of latest snapshots in id order. The caller must still check the filter's `finding`."""
    query = (
        WITH_SETTINGS.add_columns(heads.c.source, is_stale(policy).label("stale"))
        .join_from(snapshots, heads, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*_conditions(wanted, policy))
        .order_by(heads.c.decision_id)
        .limit(limit)
    )
    if after is not None:
        query = query.where(heads.c.decision_id > after, snapshots.c.decision_id > after)
    page = []
    for row in connection.execute(query).all():
        saved, settings = with_settings(row)
        page.append(saved.to_snapshot(settings, source=row.source, stale=bool(row.stale)))
    return page


def tally(connection: Connection, wanted: GradeFilter, policy: GradePolicy) -> Sequence[Tally]:
    each = (
        select(heads.c.status, heads.c.verdict, snapshots.c.refusal_codes, is_stale(policy).label("stale"))
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*_conditions(wanted, policy))
        .subquery()
    )
    query: Select[*tuple[Any, ...]] = select(*each.c, func.count()).group_by(*each.c)
    return [Tally._make(row) for row in connection.execute(query)]


def _conditions(wanted: GradeFilter, policy: GradePolicy) -> list[ColumnElement[bool] | TextClause]:
    conditions: list[ColumnElement[bool] | TextClause] = [~heads.c.retracted]
    for name in ("verdict", "status", "subject_id", "check_key", "source"):
        if (value := getattr(wanted, name)) is not None:
            conditions.append(heads.c[name] == str(value))
    if wanted.stale is not None:
        conditions.append(is_stale(policy) if wanted.stale else ~is_stale(policy))
    if wanted.changed_since is not None:
        conditions.append(snapshots.c.recorded_at >= wanted.changed_since)
    if wanted.finding in MIGHT_BE:
        conditions.append(MIGHT_BE[wanted.finding])
    if wanted.search:
        searched = (
            heads.c[name]
            for name in ("decision_id", "recommendation_id", "subject_id", "check_key", "source")
        )
        conditions.append(or_(*(column.icontains(wanted.search, autoescape=True) for column in searched)))
    return conditions
