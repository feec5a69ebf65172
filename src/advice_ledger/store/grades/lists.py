"""Queries across decisions: the latest grade of each, and counts of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Select,
    and_,
    cast,
    func,
    select,
)

from advice_ledger.analysis.evidence import Finding
from advice_ledger.analysis.filters import GradeFilter
from advice_ledger.analysis.grading.settings import GradePolicy, GradeSettings
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store.grades.heads import ITS_SERIES, is_stale
from advice_ledger.store.grades.search import has_every_word
from advice_ledger.store.grades.snapshots import LATEST_SNAPSHOT, WITH_SETTINGS, Saved, with_settings
from advice_ledger.store.tables.grades import heads, snapshots
from advice_ledger.store.tables.records import series


class Listed(NamedTuple):
    saved: Saved
    settings: GradeSettings
    source: str | None
    stale: bool

    def to_snapshot(self) -> Snapshot:
        return self.saved.to_snapshot(self.settings, source=self.source, stale=self.stale)


class VerdictCount(NamedTuple):
    """How many decisions share these. `verdict` is `None` for those that have never been graded."""

    status: str
    verdict: str | None
    refusal_codes: str | None
    stale: bool
    decisions: int


def load_latest(
    connection: Connection,
    wanted: GradeFilter,
    policy: GradePolicy,
    *,
    past: str,
    backwards: bool,
    limit: int,
) -> list[Listed]:
    """Return the latest snapshots that come after an id, or before it going `backwards`, nearest first.

    The caller must still check the filter's `finding`.
    """
    ids = (heads.c.decision_id, snapshots.c.decision_id)
    query = (
        WITH_SETTINGS.add_columns(heads.c.source, is_stale(policy).label("stale"))
        .join_from(snapshots, heads, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*_conditions(connection, wanted, policy))
        .where(*(each < past if backwards else each > past for each in ids))
        .order_by(heads.c.decision_id.desc() if backwards else heads.c.decision_id)
        .limit(limit)
    )
    return [Listed(*with_settings(row), row.source, bool(row.stale)) for row in connection.execute(query)]


def count_graded(connection: Connection, wanted: GradeFilter, policy: GradePolicy, *, up_to: int) -> int:
    """The filter must have no `finding`."""
    found = (
        select(heads.c.decision_id)
        .join_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*_conditions(connection, wanted, policy))
    )
    return connection.scalars(select(func.count()).select_from(found.limit(up_to).subquery())).one()


def count_verdicts(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy
) -> Sequence[VerdictCount]:
    each = (
        select(heads.c.status, heads.c.verdict, snapshots.c.refusal_codes, is_stale(policy).label("stale"))
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(heads, series, ITS_SERIES)
        .where(*_conditions(connection, wanted, policy))
        .subquery()
    )
    query: Select[*tuple[Any, ...]] = select(*each.c, func.count()).group_by(*each.c)
    return [VerdictCount._make(row) for row in connection.execute(query)]


def _conditions(
    connection: Connection, wanted: GradeFilter, policy: GradePolicy
) -> list[ColumnElement[bool]]:
    conditions = [~heads.c.retracted]
    for name in ("verdict", "status", "subject_id", "check_key", "source"):
        if (value := getattr(wanted, name)) is not None:
            conditions.append(heads.c[name] == str(value))
    if wanted.stale is not None:
        conditions.append(is_stale(policy) if wanted.stale else ~is_stale(policy))
    if wanted.changed_since is not None:
        conditions.append(snapshots.c.recorded_at >= wanted.changed_since)
    if wanted.finding in (Finding.IMPROVED, Finding.WORSENED):
        conditions.append(might_find(wanted.finding, snapshots))
    return conditions + has_every_word(connection.dialect.name, wanted.search or "")


def might_find(finding: Finding, counts: FromClause) -> ColumnElement[bool]:
    """Return a condition that every grade with this finding meets, so that Python need weigh only a few.

    Pearson's chi-square bounds the log of the best likelihood ratio, and the prior divides the likelihood of n
    readings by at least sqrt(pi * n). So at the default alpha, windows whose sizes multiply to over 13,700 need
    a chi-square over 8.9. Among all smaller windows, the least for a finding is 9, at 0 of 3 and then 6 of 6.
    """
    names = ("baseline_bad", "baseline_observations", "result_bad", "result_observations")
    bad_before, before, bad_after, after = (cast(counts.c[name], Double) for name in names)
    rise, total, bad = bad_after * before - bad_before * after, before + after, bad_before + bad_after
    direction = rise > 0 if finding is Finding.WORSENED else rise < 0
    return and_(direction, rise * rise * total > 8.9 * before * after * bad * (total - bad))
