"""The ledger inside a caller's transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, text
from sqlalchemy.exc import DBAPIError, InvalidRequestError

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.store.changes import require_current_rules
from advice_ledger.store.db import sqlite_locks
from advice_ledger.store.db.dialects import SNAPSHOT_LEVELS, on_postgresql, sees_one_moment
from advice_ledger.store.db.driver_errors import (
    LockTimeoutError,
    StaleSnapshotError,
    cause_of,
    is_unique_violation,
)
from advice_ledger.store.db.engines import check_driver
from advice_ledger.store.db.transactions import Mode, Start, is_autocommit, schema_map, set_our_options
from advice_ledger.store.db.waits import stop_if_cancelled

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

# A setting that is made in a savepoint outlives its release.
_GIVE_BACK = text(
    "SELECT current_setting('transaction_isolation'), set_config('lock_timeout', :theirs, true)"
)
_AUTOCOMMIT = "within needs a transaction, but this connection is in autocommit mode"


class Loan(NamedTuple):
    """A caller's connection, for one call. `abandon` keeps the caller from committing what is left."""

    connection: Connection
    abandon: Callable[[], object]
    why_no_transaction: str | None


Lender = Callable[[], AbstractContextManager[Loan]]


class GuestTransactions:
    """Works in a savepoint of the caller's transaction, and never commits."""

    # The last is past PostgreSQL's `deadlock_timeout`: the caller keeps its locks between our attempts.
    wait_seconds: Sequence[float] = (0.25, 0.5, 1.2)
    can_overlap = False

    def __init__(self, lend: Lender, schema_name: str | None) -> None:
        self._lend = lend
        self._schema_map = schema_map(schema_name)

    @contextmanager
    def begin(self, mode: Mode, start: Start, lock_seconds: float | None) -> Iterator[Connection]:
        with self._lend() as loan, self._with_our_options(loan) as connection:
            if mode.writes and loan.why_no_transaction:
                raise InvalidValueError(loan.why_no_transaction)
            sqlite_locks.limit_waits(connection, lock_seconds)
            # On PostgreSQL even a failed read would spoil the caller's transaction.
            if not mode.writes and (loan.why_no_transaction or not on_postgresql(connection)):
                start(connection)
                yield connection
                return
            # Otherwise our savepoint would be SQLite's outermost transaction, and releasing it would commit.
            sqlite_locks.begin(connection, mode.on_sqlite)
            with _savepoint(loan):
                theirs = {"theirs": str(start(connection).their_lock_ms)}
                yield connection
                is_blind = (
                    on_postgresql(connection) and connection.scalar(_GIVE_BACK, theirs) in SNAPSHOT_LEVELS
                )
                if is_blind and mode.writes:
                    require_current_rules(connection)
                stop_if_cancelled()

    def commit_so_far(self, connection: Connection) -> None:
        raise InvalidValueError("the ledger cannot commit in chunks inside your transaction")

    def can_retry_after(self, error: LedgerError) -> bool:
        """After anything else, only the caller can start again."""
        return isinstance(error, LockTimeoutError)

    @contextmanager
    def _with_our_options(self, loan: Loan) -> Iterator[Connection]:
        connection = loan.connection
        theirs = connection._execution_options
        try:
            set_our_options(connection, self._schema_map)
            if loan.why_no_transaction:
                connection.execution_options(yield_per=None)  # PostgreSQL's cursors need a transaction
            yield connection
        finally:
            # Even a `None` that we left would override the options of the caller's own statements.
            connection._execution_options = theirs


@contextmanager
def from_sqlalchemy(caller: "Session | Connection") -> Iterator[Loan]:
    with requiring_a_connection():
        loan = borrow(caller if isinstance(caller, Connection) else caller.connection())
    yield loan


def borrow(connection: Connection) -> Loan:
    connection.connection  # noqa: B018  (raises if it is closed, or must be rolled back)
    check_driver(connection.engine)
    if not connection.in_transaction():
        connection.begin()
    return Loan(connection, connection.invalidate, _AUTOCOMMIT if is_autocommit(connection) else None)


@contextmanager
def requiring_a_connection() -> Iterator[None]:
    try:
        yield
    except InvalidRequestError as error:
        raise InvalidValueError(
            f"within needs an open Connection, or a Session with one bind: {cause_of(error)}"
        ) from error


@contextmanager
def _savepoint(loan: Loan) -> Iterator[None]:
    connection = loan.connection
    connection.exec_driver_sql("SAVEPOINT ledger_call")
    try:
        yield
        connection.exec_driver_sql("RELEASE SAVEPOINT ledger_call")
    except BaseException as error:
        if not _undo(connection):
            loan.abandon()  # as when a full disk has made SQLite roll back the caller's work too
        elif is_unique_violation(error) and on_postgresql(connection) and sees_one_moment(connection):
            raise StaleSnapshotError from error
        raise


def _undo(connection: Connection) -> bool:
    try:
        connection.exec_driver_sql("ROLLBACK TO SAVEPOINT ledger_call")
        connection.exec_driver_sql("RELEASE SAVEPOINT ledger_call")
    except (DBAPIError, InvalidRequestError):
        return False
    return True
