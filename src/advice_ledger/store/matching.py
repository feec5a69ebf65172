"""Whether decisions and readings match. The cost of each query follows the keys that it is given."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Subquery, Table, select

from advice_ledger.store.sql import as_given, chunks, given_rows, same
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.records import decisions, observations, series

SeriesKey = tuple[str, str]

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
    found: set[Match] = set()
    for ids, rows in ((decided, [(id_,) for id_ in recommendation_ids]), (on_series, keys)):
        # Scalar subqueries, because PostgreSQL may answer EXISTS by hashing the whole table.
        reading = select(observations.c.state).where(same(observations, heads, *_KEY)).limit(1)
        flagged = reading.where(observations.c.exposed.is_not(None))
        query = select(
            heads.c.decision_id,
            heads.c.subject_id,
            heads.c.check_key,
            reading.scalar_subquery().is_not(None),
            flagged.scalar_subquery().is_not(None),
        ).where(heads.c.decision_id.in_(ids), ~heads.c.retracted)
        for chunk in chunks(rows):
            found.update(map(Match._make, connection.execute(query, as_given(chunk))))
    return sorted(found)


def load_decided_keys(connection: Connection, guesses: Iterable[SeriesKey], *, sample: int) -> set[SeriesKey]:
    """Return those of the guesses that have a decision, and up to `sample` other keys that have."""
    return _load_keys(connection, heads, guesses, sample)


def load_observed_keys(
    connection: Connection, guesses: Iterable[SeriesKey], *, sample: int
) -> set[SeriesKey]:
    """Return those of the guesses that have readings, and up to `sample` other keys that have."""
    return _load_keys(connection, series, guesses, sample)


def _load_keys(
    connection: Connection, table: Table, guesses: Iterable[SeriesKey], sample: int
) -> set[SeriesKey]:
    live = ~heads.c.retracted if table is heads else series.c.version > 0
    keys = select(table.c.subject_id, table.c.check_key).where(live)
    rows = list(connection.execute(keys.limit(sample)))
    if len(rows) == sample:
        given = _given_keys(connection)
        guessed = keys.join_from(given, table, same(table, given, *_KEY))
        rows += [row for chunk in chunks(guesses) for row in connection.execute(guessed, as_given(chunk))]
    return {(subject, check) for subject, check in rows}


def _given_keys(connection: Connection) -> Subquery:
    return given_rows(connection.dialect.name, subject_id=Key, check_key=Key)
