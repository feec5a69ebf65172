"""What a driver's error means to a caller. Errors are told apart by code, never by their text."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, exc

from advice_ledger.errors import BusyError, LedgerError
from advice_ledger.store.db.urls import display_name
from advice_ledger.text import printable

_SERIALIZATION_FAILURE, _DEADLOCK, _LOCK_NOT_AVAILABLE, _UNIQUE_VIOLATION = "40001", "40P01", "55P03", "23505"
_NO_SUCH_STATEMENT, _STATEMENT_EXISTS = "26000", "42P05"
_BEHIND_A_POOLER = (
    "; behind a pooler such as PgBouncer, give your engine connect_args that name no prepared statements: "
    "{'prepare_threshold': None} for psycopg, or "
    "{'statement_cache_size': 0, 'prepared_statement_cache_size': 0, 'prepared_statement_name_func': str} for asyncpg"
)


class ConnectionLostError(LedgerError):
    code = "database_unreachable"


class LockTimeoutError(BusyError):
    """One wait for a lock ran out. The call may have time for another."""


class WaitedOutError(BusyError):
    """The call has waited for as long as it may."""


class StaleSnapshotError(BusyError):
    def __init__(
        self,
        message: str = "another writer has changed the ledger since your transaction began; "
        "retry the whole transaction, or use READ COMMITTED",
    ) -> None:
        super().__init__(message)


def driver_errors() -> tuple[type[Exception], ...]:
    """For an `except`. COPY and SQLite's locks go round SQLAlchemy."""
    return (exc.DBAPIError, sqlite3.Error, *_from_psycopg("Error"))


def integrity_errors() -> tuple[type[Exception], ...]:
    return (exc.IntegrityError, sqlite3.IntegrityError, *_from_psycopg("IntegrityError"))


def _from_psycopg(name: str) -> tuple[type[Exception], ...]:
    """psycopg is slow to import, and raises nothing until something else has imported it."""
    error = getattr(sys.modules.get("psycopg"), name, None)
    return () if error is None else (error,)


@contextmanager
def translated(database_name: str) -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise WaitedOutError(f"every connection to {database_name} is in use; try again") from error
    except driver_errors() as error:
        raise translate(error, database_name) from error


def translate(error: BaseException, database_name: str) -> LedgerError:
    state, sqlite_code, cause = _sqlstate(error), _sqlite_code(error), cause_of(error)
    if state == _SERIALIZATION_FAILURE:
        return StaleSnapshotError()
    if state == _LOCK_NOT_AVAILABLE:
        return LockTimeoutError(f"{database_name} is busy (another transaction holds a lock); try again")
    if state == _DEADLOCK or sqlite_code & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return BusyError(f"{database_name} is busy ({cause}); retry the transaction")
    if is_disconnection(error):
        return ConnectionLostError(f"lost the connection to {database_name}: {cause}")
    hint = _BEHIND_A_POOLER * (state in (_NO_SUCH_STATEMENT, _STATEMENT_EXISTS))
    return LedgerError(f"{database_name} reported an error: {cause}{hint}", code="database_error")


@contextmanager
def connecting(url: URL) -> Iterator[None]:
    try:
        yield
    except (exc.TimeoutError, LedgerError):
        raise
    except Exception as error:  # asyncpg's own errors and the socket's have no common base
        message = f"cannot connect to {display_name(url)}: {cause_of(error) or type(error).__name__}"
        raise LedgerError(message, code=ConnectionLostError.code) from error


def cause_of(error: BaseException) -> str:
    """Return the driver's first line, without the statement and the users' values that SQLAlchemy appends."""
    return printable(str(_original(error)).strip().partition("\n")[0])


def is_deadlock(error: BaseException) -> bool:
    return _sqlstate(error) == _DEADLOCK


def is_unique_violation(error: BaseException) -> bool:
    return (
        _sqlstate(error) == _UNIQUE_VIOLATION or _sqlite_code(error) == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY
    )


def is_disconnection(error: BaseException) -> bool:
    if isinstance(error, exc.DBAPIError) and error.connection_invalidated:
        return True
    # No code means no answer; classes 08 and 57P are a lost or ended session.
    ended = (_sqlstate(error) or "08").startswith(("08", "57P"))
    return ended and isinstance(_original(error), _from_psycopg("OperationalError"))


def _sqlstate(error: BaseException) -> str | None:
    original = _original(error)
    return getattr(original, "sqlstate", None) or getattr(original, "pgcode", None)


def _sqlite_code(error: BaseException) -> int:
    return getattr(_original(error), "sqlite_errorcode", 0)


def _original(error: BaseException) -> BaseException:
    return error.orig or error if isinstance(error, exc.DBAPIError) else error
