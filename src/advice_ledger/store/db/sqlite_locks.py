"""SQLite's one write lock, and its write-ahead log. On PostgreSQL each function does nothing."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection

from advice_ledger.store.db.driver_errors import WaitedOutError
from advice_ledger.store.db.waits import pause

# SQLite cannot be interrupted while it waits, so Ctrl-C or a cancellation is heard only between waits.
_LONGEST_WAIT_MS = 500
_WRITE_NOTHING = "DELETE FROM ledger_erasure_permits WHERE false"
# Keys of `Connection.info`.
_BEGAN, _LIMIT = "ledger_began", "ledger_lock_seconds"


class Turn(NamedTuple):
    """One wait of so many `seconds`, by a call that has waited `since` a reading of the monotonic clock."""

    seconds: float
    since: float


def limit_waits(connection: Connection, seconds: float | None) -> None:
    """Say how long the functions here may wait. `None` leaves that to the connection's own timeout."""
    if _on_sqlite(connection):
        connection.info[_LIMIT] = seconds


def in_transaction(connection: Connection) -> bool:
    driver: Any = connection.connection.driver_connection
    return bool(driver.in_transaction)


def begin(connection: Connection, mode: str, turn: Turn | None = None) -> bool:
    """The driver would begin late and deferred, and a reader that turns writer cannot wait for the lock.

    Return `False` if the `turn` ran out, and the call has time for another.
    """
    if not _on_sqlite(connection):
        return True
    if not connection.in_transaction():
        connection.begin()  # an application's own listener may begin here
    connection.info[_BEGAN] = not in_transaction(connection)
    if not connection.info[_BEGAN]:
        return True
    if mode == "DEFERRED":
        _run(connection, "BEGIN")
    elif turn is None:
        _run_patiently(connection, f"BEGIN {mode}")
    else:
        return _run_in_turn(connection, f"BEGIN {mode}", turn)
    return True


def lock_before_reading(connection: Connection) -> None:
    """After `begin`, take the write lock in a transaction that the application had begun."""
    if _on_sqlite(connection) and not connection.info[_BEGAN]:
        # Only once: SQLite refuses to wait where that could deadlock, or could never succeed.
        with _waits_of_at_most(connection, None):
            _run(connection, _WRITE_NOTHING)


def end(connection: Connection, statement: str) -> None:
    """End what `begin` began, where the driver has not: with `autocommit=True` its own methods do nothing."""
    usable = _on_sqlite(connection) and not connection.invalidated
    if usable and connection.info.pop(_BEGAN, False) and in_transaction(connection):
        _run(connection, statement)


def ignores_transactions(connection: Connection) -> bool:
    """Whether the driver is in autocommit mode. Only a trial shows that for aiosqlite."""
    driver: Any = connection.connection.driver_connection
    if in_transaction(connection):
        return False
    if driver.isolation_level is None:
        return True
    if not hasattr(sqlite3.Connection, "autocommit"):
        return False
    _run(connection, "BEGIN")
    connection.connection.rollback()
    if ignored := in_transaction(connection):
        _run(connection, "ROLLBACK")
    return ignored


def take_write_lock(connection: Connection) -> None:
    """End the lock-free start of `Database.writing(lock_later=True)`."""
    if _on_sqlite(connection):
        _run_patiently(connection, _WRITE_NOTHING)


def empty_the_log(connection: Connection) -> bool:
    """Drop the old pages that the write-ahead log holds. Return `False` if a transaction still needs them."""
    if not _on_sqlite(connection):
        return True
    if in_transaction(connection):
        return False
    # It keeps every writer out while it waits for a reader.
    with _waits_of_at_most(connection, _LONGEST_WAIT_MS):
        blocked, _, _ = _run(connection, "PRAGMA wal_checkpoint(TRUNCATE)")
    return not blocked


def _run_patiently(connection: Connection, statement: str) -> None:
    turn = Turn(_LONGEST_WAIT_MS / 1000, time.monotonic())
    while not _run_in_turn(connection, statement, turn):
        pause(0.001)


def _run_in_turn(connection: Connection, statement: str, turn: Turn) -> bool:
    with _waits_of_at_most(connection, round(turn.seconds * 1000)) as limit_ms:
        try:
            _run(connection, statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise  # the other kinds of busy do not pass by waiting
            if time.monotonic() >= turn.since + limit_ms / 1000:
                raise WaitedOutError(
                    "the database is busy (another transaction holds SQLite's write lock); try again"
                ) from error
            return False
    return True


@contextmanager
def _waits_of_at_most(connection: Connection, longest_ms: int | None) -> Iterator[int]:
    """Yield how long the call may wait in all."""
    (theirs,) = _run(connection, "PRAGMA busy_timeout")
    seconds = connection.info.get(_LIMIT)
    limit_ms = theirs if seconds is None else round(seconds * 1000)
    _run(connection, f"PRAGMA busy_timeout = {min(limit_ms, longest_ms or limit_ms)}")
    try:
        yield limit_ms
    finally:
        _run(connection, f"PRAGMA busy_timeout = {theirs}")


def _run(connection: Connection, statement: str) -> Any:
    with closing(connection.connection.cursor()) as cursor:
        cursor.execute(statement)
        return cursor.fetchone()


def _on_sqlite(connection: Connection) -> bool:
    return connection.dialect.name == "sqlite"
