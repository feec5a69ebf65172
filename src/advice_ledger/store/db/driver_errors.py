"""What a driver's error means to a caller. Errors are told apart by code, never by their text."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from sqlalchemy import exc

from advice_ledger.errors import BusyError, LedgerError
from advice_ledger.text import printable

_SERIALIZATION_FAILURE, _DEADLOCK, _LOCK_NOT_AVAILABLE, _UNIQUE_VIOLATION = "40001", "40P01", "55P03", "23505"


class ConnectionLostError(LedgerError):
    code = "database_unreachable"


@contextmanager
def translated(database_name: str) -> Iterator[None]:
    try:
        yield
    except exc.TimeoutError as error:
        raise BusyError(f"every connection to {database_name} is in use; try again") from error
    except (exc.DBAPIError, psycopg.Error, sqlite3.Error) as error:
        if is_contention(error):
            raise BusyError(f"{database_name} is busy ({cause_of(error)}); try again") from error
        if _is_disconnection(error):
            raise ConnectionLostError(f"lost the connection to {database_name}: {cause_of(error)}") from error
        raise LedgerError(
            f"{database_name} reported an error: {cause_of(error)}", code="database_error"
        ) from error


def cause_of(error: BaseException) -> str:
    """Return the driver's first line, without the statement and the users' values that SQLAlchemy appends."""
    return printable(str(_original(error)).strip().partition("\n")[0])


def is_contention(error: BaseException) -> bool:
    original = _original(error)
    if isinstance(original, psycopg.Error):
        return original.sqlstate in (_SERIALIZATION_FAILURE, _DEADLOCK, _LOCK_NOT_AVAILABLE)
    return getattr(original, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def is_unique_violation(error: BaseException) -> bool:
    original = _original(error)
    if isinstance(original, psycopg.Error):
        return original.sqlstate == _UNIQUE_VIOLATION
    return getattr(original, "sqlite_errorcode", 0) == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY


def _is_disconnection(error: BaseException) -> bool:
    if isinstance(error, exc.DBAPIError):
        return error.connection_invalidated
    # COPY goes round SQLAlchemy. No code means no answer; classes 08 and 57P are a lost or ended session.
    return isinstance(error, psycopg.OperationalError) and (error.sqlstate or "08").startswith(("08", "57P"))


def _original(error: BaseException) -> BaseException:
    return error.orig or error if isinstance(error, exc.DBAPIError) else error
