"""SQLite's one write lock, and its write-ahead log. On PostgreSQL each function does nothing."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

# SQLite cannot be interrupted while it waits, so Ctrl-C is heard only between waits.
_LONGEST_WAIT_MS = 500


def begin(connection: Connection, mode: str) -> None:
    """The driver would begin late and deferred, and a reader that turns writer cannot wait for the lock."""
    if (driver := _driver(connection)) is None:
        return
    if not connection.in_transaction():
        connection.begin()  # an application's own listener may begin here
    if not driver.in_transaction:
        _run_patiently(driver, f"BEGIN {mode}")


def take_write_lock(connection: Connection) -> None:
    """End the lock-free start of `Database.writing(lock_later=True)`."""
    if (driver := _driver(connection)) is not None:
        _run_patiently(driver, "DELETE FROM ledger_erasure_permits WHERE false")


def empty_the_log(connection: Connection) -> bool:
    """Drop the old pages that the write-ahead log holds. Return `False` if a transaction still needs them."""
    if (driver := _driver(connection)) is None:
        return True
    if driver.in_transaction:
        return False
    with _short_waits(driver):  # it keeps every writer out while it waits for a reader
        blocked, _, _ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    return not blocked


def _run_patiently(driver: sqlite3.Connection, statement: str) -> None:
    with _short_waits(driver) as timeout_ms:
        deadline = time.monotonic() + timeout_ms / 1000
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                # The other kinds of busy do not pass by waiting.
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                    raise
            time.sleep(0.001)


@contextmanager
def _short_waits(driver: sqlite3.Connection) -> Iterator[int]:
    (timeout_ms,) = driver.execute("PRAGMA busy_timeout").fetchone()
    driver.execute(f"PRAGMA busy_timeout = {min(timeout_ms, _LONGEST_WAIT_MS)}")
    try:
        yield timeout_ms
    finally:
        driver.execute(f"PRAGMA busy_timeout = {timeout_ms}")


def _driver(connection: Connection) -> sqlite3.Connection | None:
    driver = connection.connection.driver_connection
    return driver if isinstance(driver, sqlite3.Connection) else None
