"""Whether decisions and readings match. The cost of each query follows the keys that it is given."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, Subquery, select

from advice_ledger.store.db.dialects import as_given, chunks, given_rows, same
from advice_ledger.store.records.bookkeeping import SeriesKey
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import decisions, observations, series

_KEY = ("subject_id", "check_key")


class Match(NamedTuple):
    """A standing decision, and what its series holds."""

    decision_id: str
    subject_id: str
    check_key: str
    has_readings: bool
    has_exposure_flag: bool


def load_matches(
    connection: Connection, *, recommendation_ids: Collection[str], keys: Collection[SeriesKey]
) -> list[Match]:
    """Return the decisions on these recommendations and those on these series, by id."""
    dialect = connection.dialect.name
    given = given_rows(dialect, recommendation_id=Key)
    decided = select(decisions.c.id).join_from(given, decisions, same(decisions, given, "recommendation_id"))
    on_series = select(heads.c.decision_id).join_from(
        (wanted := _given_keys(connection)), heads, same(heads, wanted, *_KEY)
    )
    found: set[tuple[str, str, str]] = set()
    for ids, rows in ((decided, [(id_,) for id_ in recommendation_ids]), (on_series, keys)):
        query = select(*heads.c["decision_id", *_KEY]).where(heads.c.decision_id.in_(ids), ~heads.c.retracted)
        for chunk in chunks(rows):
            found.update(
                (id_, subject, check) for id_, subject, check in connection.execute(query, as_given(chunk))
            )
    flagged = _load_exposure(connection, {row[1:] for row in found})
    return sorted(Match(*row, row[1:] in flagged, flagged.get(row[1:], False)) for row in found)


def _load_exposure(connection: Connection, keys: Collection[SeriesKey]) -> dict[SeriesKey, bool]:
    """Return the series that have readings, and whether any of those has an exposure flag."""
    given = _given_keys(connection)
    # A scalar subquery, because PostgreSQL may answer EXISTS by hashing the whole table.
    flag = select(observations.c.exposed).where(
        same(observations, series, *_KEY), observations.c.exposed.is_not(None)
    )
    query = (
        select(series.c.subject_id, series.c.check_key, flag.limit(1).scalar_subquery().is_not(None))
        .join_from(given, series, same(series, given, *_KEY))
        .where(series.c.version > 0)
    )
    rows = (row for chunk in chunks(keys) for row in connection.execute(query, as_given(chunk)))
    return {(subject_id, check_key): bool(flagged) for subject_id, check_key, flagged in rows}


def _given_keys(connection: Connection) -> Subquery:
    return given_rows(connection.dialect.name, subject_id=Key, check_key=Key)
