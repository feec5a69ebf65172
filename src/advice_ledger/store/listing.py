"""Queries across decisions: the latest grade of each, and counts of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, case, func, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store import searching
from advice_ledger.store.filtering import Conditions, to_conditions
from advice_ledger.store.heads import ITS_SERIES, is_stale
from advice_ledger.store.snapshots import LATEST_SNAPSHOT, WITH_SETTINGS, with_settings
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series

_HEADS_WALKED_PER_MATCH = 16

_WITH_HEADS = WITH_SETTINGS.join_from(snapshots, heads, LATEST_SNAPSHOT).outerjoin_from(
    heads, series, ITS_SERIES
)


class Tally(NamedTuple):
    """How many decisions share these. `verdict` is `None` for those that have never been graded."""

    status: str
    verdict: str | None
    refusal_codes: str | None
    stale: bool
    decisions: int


def load_latest(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy, *, after: str, limit: int
) -> list[Snapshot]:
    """Return a page of latest snapshots in id order. The caller must still check the filter's `finding`.

    Where matches are common, walking the heads in order soon fills a page. Where they are not, the search
    texts say which heads to read.
    """
    where = to_conditions(connection, wanted, policy)
    query = (
        _WITH_HEADS.add_columns(heads.c.source, is_stale(policy).label("stale"))
        .where(*where.by_state, *where.by_name)
        .order_by(*where.order)
    )
    if not where.by_name or _is_short_walk(connection, where, after=after, limit=limit):
        rest = query.where(heads.c.decision_id > after, snapshots.c.decision_id > after)
        return _load(connection, rest.limit(limit))
    page: list[Snapshot] = []
    for ids in searching.find_candidates(connection, wanted, after=after, expected=limit):
        page += _load(connection, query.where(heads.c.decision_id.in_(ids)).limit(limit - len(page)))
        if len(page) == limit:
            break
    return page


def tally(connection: Connection, wanted: GradeFilter, policy: GradePolicy) -> Sequence[Tally]:
    where = to_conditions(connection, wanted, policy)
    each = (
        select(heads.c.status, heads.c.verdict, snapshots.c.refusal_codes, is_stale(policy).label("stale"))
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*where.by_state, *where.by_name)
        .subquery()
    )
    query: Select[*tuple[Any, ...]] = select(*each.c, func.count()).group_by(*each.c)
    return [Tally._make(row) for row in connection.execute(query)]


def _load(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Snapshot]:
    page = []
    for row in connection.execute(query).all():
        saved, settings = with_settings(row)
        page.append(saved.to_snapshot(settings, source=row.source, stale=bool(row.stale)))
    return page


def _is_short_walk(connection: Connection, where: Conditions, *, after: str, limit: int) -> bool:
    """Whether the next few heads are the last, or hold a page of matches. No planner's estimate can tell."""
    matching = case((and_(*where.by_name), 1)).label("matching")
    ahead = select(matching).outerjoin_from(heads, series, ITS_SERIES)
    if where.needs_snapshots:
        ahead = ahead.join_from(heads, snapshots, LATEST_SNAPSHOT).where(snapshots.c.decision_id > after)
    ahead = ahead.where(*where.by_state, heads.c.decision_id > after).order_by(*where.order)
    reach = _HEADS_WALKED_PER_MATCH * limit
    sample = ahead.limit(reach).subquery()
    walked, matches = connection.execute(select(func.count(), func.count(sample.c.matching))).one()
    return walked < reach or matches >= limit
