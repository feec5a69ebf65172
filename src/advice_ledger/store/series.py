"""The version of each (subject, check), whose row is also the lock on its observations."""

from collections.abc import Collection
from functools import cache

from sqlalchemy import (
    Connection,
    Executable,
    FromClause,
    Integer,
    bindparam,
    literal_column,
    select,
    true,
    update,
)
from sqlalchemy.dialects import postgresql, sqlite

from advice_ledger.store.sql import as_given, given_rows, upsert
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.records import series

SeriesKey = tuple[str, str]


def raise_versions(connection: Connection, keys: Collection[SeriesKey]) -> dict[SeriesKey, int]:
    """Lock these series until the transaction ends, and return the version that its writes carry."""
    rows = connection.execute(_raise_given(connection.dialect.name), as_given(list(keys)))
    return {(subject_id, check_key): version for subject_id, check_key, version in rows}


def raising_versions(dialect: str, rows: FromClause) -> postgresql.Insert | sqlite.Insert:
    """Return the statement that raises the version of every series that `rows` mention."""
    key = (rows.c.subject_id, rows.c.check_key)
    # In key order, or two batches could each hold a series that the other waits for.
    keys = select(*key, literal_column("1", Integer)).where(true()).group_by(*key).order_by(*key)
    insert = upsert(dialect, series).from_select(list(series.c), keys)
    raised = {"version": series.c.version + literal_column("1")}
    return insert.on_conflict_do_update(index_elements=list(series.primary_key), set_=raised)


def lock_series(connection: Connection, key: SeriesKey) -> None:
    query = select(series.c.version).filter_by(subject_id=key[0], check_key=key[1])
    connection.execute(query.with_for_update(key_share=True))


def restore_versions(connection: Connection, keys: Collection[SeriesKey]) -> None:
    """Undo `raise_versions` where nothing was written after all, so that no grade turns stale."""
    if keys:
        connection.execute(_RESTORE, [{"subject": subject, "check": check} for subject, check in keys])


_RESTORE = (
    update(series)
    .where(series.c.subject_id == bindparam("subject"), series.c.check_key == bindparam("check"))
    .values(version=series.c.version - 1)
)


@cache
def _raise_given(dialect: str) -> Executable:
    return raising_versions(dialect, given_rows(dialect, subject_id=Key, check_key=Key)).returning(*series.c)
