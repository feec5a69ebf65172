"""Loading one series' readings, as they stood at one of its versions."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from operator import attrgetter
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
    .add_columns(_row.id, _row.version, _retractions.c.version, _retractions.c.reason)
    .outerjoin(_retractions, _its_retraction)
    .order_by(None)
)
_AT = observations.c.observed_at
_ADDED_IN, _RETRACTED_IN = attrgetter("added_in"), attrgetter("retracted_in")


class VersionedReading(NamedTuple):
    observed_at: datetime
    state: str
    exposed: bool | None
    value: float | None
    id: str
    added_in: int
    retracted_in: int | None
    reason: str | None

    def stands_at(self, version: int) -> bool:
        return self.added_in <= version and (self.retracted_in is None or self.retracted_in > version)


class SeriesChanges:
    """The readings that were added to a series, or retracted from it, in order of version."""

    def __init__(self, readings: Sequence[VersionedReading]) -> None:
        self._added = sorted(readings, key=_ADDED_IN)
        self._retracted = sorted((each for each in readings if each.retracted_in), key=_RETRACTED_IN)

    def between(self, old: int, new: int) -> tuple[list[VersionedReading], list[VersionedReading]]:
        """Return the readings that stand only at the newer version, and those that stood only at the older."""
        added, retracted = (
            readings[bisect_right(readings, old, key=key) : bisect_right(readings, new, key=key)]
            for readings, key in ((self._added, _ADDED_IN), (self._retracted, _RETRACTED_IN))
        )
        return [each for each in added if each.stands_at(new)], [
            each for each in retracted if each.stands_at(old)
        ]


def load_readings(
    connection: Connection, subject_id: str, check_key: str, *, version: int
) -> Sequence[Reading]:
    """Return the readings that stood at one version. Later writes cannot change them, so no lock is needed."""
    parameters = {"subject_id": subject_id, "check_key": check_key, "version": version}
    rows: Sequence[Any] = connection.execute(STANDING_AT_VERSION, parameters).all()
    return rows


def load_changes(connection: Connection, subject_id: str, check_key: str, *, since: int = 0) -> SeriesChanges:
    """Return the changes after one version: by default, all there ever were."""
    rows = connection.execute(
        _CHANGED_SINCE, {"subject_id": subject_id, "check_key": check_key, "version": since}
    )
    return SeriesChanges([VersionedReading._make(row) for row in rows])


def load_nearest(
    connection: Connection, question: Question, *, version: int, later: bool, skip: int, limit: int
) -> Sequence[Reading]:
    """Return readings before the decision, or `later` ones from its instant on, nearest first."""
    parameters = {"subject_id": question.subject_id, "check_key": question.check_key, "version": version}
    # Ordered as the covering index is, so that nothing is sorted or read past the limit.
    order = (_AT, _row.version, _row.state, _row.exposed, _row.value)
    nearest = STANDING_AT_VERSION.order_by(None).offset(skip).limit(limit)
    if later:
        nearest = nearest.where(question.decided_at <= _AT).order_by(*order)
    else:
        nearest = nearest.where(question.decided_at > _AT).order_by(*(each.desc() for each in order))
    rows: Sequence[Any] = connection.execute(nearest, parameters).all()
    return rows
