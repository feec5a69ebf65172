"""Every decision that stands, with its source and its latest grade, for analyses across decisions."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from advice_ledger.analysis.grading.settings import GradeSettings
from advice_ledger.store.heads import ITS_SERIES
from advice_ledger.store.settings import settings_from_json
from advice_ledger.store.snapshots import LATEST_SNAPSHOT, SAVED_COLUMNS, Saved, to_saved
from advice_ledger.store.tables.grades import grade_settings, heads, snapshots
from advice_ledger.store.tables.records import series


class LatestGrade(NamedTuple):
    """`has_seen_everything` says that no reading or record has changed since `saved` was last checked."""

    decision_id: str
    source: str | None
    check_key: str
    has_seen_everything: bool
    saved: Saved | None
    settings: GradeSettings | None


def load_latest_grades(connection: Connection, *, after: str, limit: int) -> Sequence[LatestGrade]:
    """Return a page in id order. A decision that has never been graded has no `saved` and no `settings`."""
    query = (
        select(
            heads.c.decision_id,
            heads.c.source,
            heads.c.check_key,
            heads.c.series_version == func.coalesce(series.c.version, 0),
            grade_settings.c.settings,
            *SAVED_COLUMNS,
        )
        .outerjoin_from(heads, series, ITS_SERIES)
        .outerjoin_from(heads, snapshots, LATEST_SNAPSHOT)
        .outerjoin_from(snapshots, grade_settings, snapshots.c.settings_id == grade_settings.c.id)
        .where(~heads.c.retracted, heads.c.decision_id > after)
        .order_by(heads.c.decision_id)
        .limit(limit)
    )
    page = []
    for decision_id, source, check_key, current, settings, *saved in connection.execute(query).all():
        graded = (None, None) if settings is None else (to_saved(saved), settings_from_json(settings))
        page.append(LatestGrade(decision_id, source, check_key, bool(current), *graded))
    return page
