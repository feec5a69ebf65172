"""Queries across decisions: the latest grade of each, and counts of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, func, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store import searching
from advice_ledger.store.filtering import Conditions, to_conditions
from advice_ledger.store.heads import ITS_SERIES, is_stale
from advice_ledger.store.snapshots import LATEST_SNAPSHOT, WITH_SETTINGS, Saved, with_settings
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series

_HEADS_WALKED_PER_MATCH = 16
_MOST_MATCHES_SOUGHT = 26  # a page of the console, and one to show that there is more

_WITH_HEADS = WITH_SETTINGS.join_from(snapshots, heads, LATEST_SNAPSHOT).outerjoin_from(
    heads, series, ITS_SERIES
)


class Listed(NamedTuple):
    saved: Saved
    settings: GradeSettings
    source: str | None
    stale: bool

    def to_snapshot(self) -> Snapshot:
        return self.saved.to_snapshot(self.settings, source=self.source, stale=self.stale)


class Tally(NamedTuple):
    """How many decisions share these. `verdict` is `None` for those that have never been graded."""

    status: str
    verdict: str | None
    refusal_codes: str | None
    stale: bool
    decisions: int


def load_latest(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy, *, after: str, limit: int
) -> list[Listed]:
    """Return a page of latest snapshots in id order. The caller must still check the filter's `finding`.

    Where matches are common, walking the heads in order soon fills a page. Where they are not, the search
    texts say which heads to read.
    """
    where = to_conditions(connection.dialect.name, wanted, policy)
    query = (
        _WITH_HEADS.add_columns(heads.c.source, is_stale(policy).label("stale"))
        .where(*where.by_state, *where.by_name.values())
        .order_by(*where.order)
    )
    to_look_up = _filters_to_look_up(connection, where, after=after, limit=limit)
    if not to_look_up:
        rest = query.where(heads.c.decision_id > after, snapshots.c.decision_id > after)
        return _load(connection, rest.limit(where.limit_of(limit)))
    page: list[Listed] = []
    for ids in searching.find_candidates(connection, wanted, to_look_up, after=after, expected=limit):
        page += _load(connection, query.where(heads.c.decision_id.in_(ids)).limit(limit - len(page)))
        if len(page) == limit:
            break
    return page


def tally(connection: Connection, wanted: GradeFilter, policy: GradePolicy) -> Sequence[Tally]:
    where = to_conditions(connection.dialect.name, wanted, policy)
    each = (
        select(heads.c.status, heads.c.verdict, snapshots.c.refusal_codes, is_stale(policy).label("stale"))
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*where.by_state, *where.by_name.values())
        .subquery()
    )
    query: Select[*tuple[Any, ...]] = select(*each.c, func.count()).group_by(*each.c)
    return [Tally._make(row) for row in connection.execute(query)]


def _load(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[Listed]:
    return [
        Listed(*with_settings(row), row.source, bool(row.stale)) for row in connection.execute(query).all()
    ]


def _filters_to_look_up(connection: Connection, where: Conditions, *, after: str, limit: int) -> list[str]:
    """Name those of `by_name` that the next few heads seldom meet, or none if a walk will do.

    A planner's estimate cannot tell, since matches may be common and yet all lie far ahead.
    """
    if not where.by_name:
        return []
    met = (condition.label(name) for name, condition in where.by_name.items())
    ahead = select(*met).outerjoin_from(heads, series, ITS_SERIES)
    if where.needs_snapshots:
        ahead = ahead.join_from(heads, snapshots, LATEST_SNAPSHOT).where(snapshots.c.decision_id > after)
    ahead = ahead.where(*where.by_state, heads.c.decision_id > after).order_by(*where.order)
    enough = min(limit, _MOST_MATCHES_SOUGHT)
    reach = _HEADS_WALKED_PER_MATCH * enough
    sample = ahead.limit(where.limit_of(reach)).subquery()
    counts = (func.count().filter(condition) for condition in (and_(*sample.c), *sample.c))
    walked, meeting_all, *meeting_each = connection.execute(select(func.count(), *counts)).one()
    if walked < reach or meeting_all >= enough:
        return []
    seldom_met = [name for name, count in zip(where.by_name, meeting_each, strict=True) if count < enough]
    return seldom_met or list(where.by_name)
