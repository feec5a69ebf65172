"""Loading one series' readings, as they stood at one of its versions."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, exists, or_, select

from advice_ledger.analysis.grading.rule import Question, Reading
from advice_ledger.records import Kind
from advice_ledger.store.records.rows import retraction_of
from advice_ledger.store.tables.records import observations

_row = observations.c
_retractions, _its_retraction = retraction_of(Kind.OBSERVATIONS, observations)
_VERSION = bindparam("version", type_=_row.version.type)
_IN_SERIES = (
    select(_row.observed_at, _row.state, _row.exposed, _row.value)
    .where(_row.subject_id == bindparam("subject_id"), _row.check_key == bindparam("check_key"))
    .order_by(_row.observed_at, _row.id)
)
STANDING_AT_VERSION = _IN_SERIES.where(
    _row.version <= _VERSION, ~exists().where(_its_retraction, _retractions.c.version <= _VERSION)
)
_CHANGED_SINCE = (
    _IN_SERIES.where(or_(_row.version > _VERSION, _retractions.c.version > _VERSION))
    .add_columns(_row.version, _retractions.c.version)
    .outerjoin(_retractions, _its_retraction)
)
_AT = observations.c.observed_at


class VersionedReading(NamedTuple):
    observed_at: datetime
    state: str
    exposed: bool | None
    value: float | None
    added_in: int
    retracted_in: int | None

    def stands_at(self, version: int) -> bool:
        return self.added_in <= version and (self.retracted_in is None or self.retracted_in > version)


def load_readings(
    connection: Connection, subject_id: str, check_key: str, *, version: int
) -> Sequence[Reading]:
    """Return the readings that stood at one version. Later writes cannot change them, so no lock is needed."""
    parameters = {"subject_id": subject_id, "check_key": check_key, "version": version}
    rows: Sequence[Any] = connection.execute(STANDING_AT_VERSION, parameters).all()
    return rows


def load_changes(
    connection: Connection, subject_id: str, check_key: str, *, since: int = 0
) -> list[VersionedReading]:
    """Return the readings that were added or retracted after one version: by default, all there ever were."""
    rows = connection.execute(
        _CHANGED_SINCE, {"subject_id": subject_id, "check_key": check_key, "version": since}
    )
    return [VersionedReading._make(row) for row in rows]


def load_nearest(
    connection: Connection, question: Question, *, version: int, limit: int
) -> tuple[Sequence[Reading], Sequence[Reading]]:
    """Return at most `limit` readings before the decision, and as many from it on, each nearest first."""
    parameters = {"subject_id": question.subject_id, "check_key": question.check_key, "version": version}
    # Ordered as the covering index is, so that neither side is sorted or read past the limit.
    nearest = STANDING_AT_VERSION.order_by(None).limit(limit)
    sides = (
        nearest.where(question.decided_at > _AT).order_by(_AT.desc()),
        nearest.where(question.decided_at <= _AT).order_by(_AT),
    )
    found: list[Sequence[Any]] = [connection.execute(side, parameters).all() for side in sides]
    return found[0], found[1]
