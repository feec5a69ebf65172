"""Transactions that the ledger begins and ends itself, on connections from a pool."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from enum import Enum, auto
from functools import partial
from typing import Any, Protocol

from sqlalchemy import Connection, Engine, StaticPool
from sqlalchemy.util import immutabledict

from advice_ledger.errors import LedgerError
from advice_ledger.store.db import sqlite_locks
from advice_ledger.store.db.dialects import on_postgresql
from advice_ledger.store.db.driver_errors import LockTimeoutError, connecting
from advice_ledger.store.db.opening import Opening
from advice_ledger.store.db.waits import Crowd, leave_the_event_loop, stop_if_cancelled


class Mode(Enum):
    READ = auto()
    READ_ONE_MOMENT = auto()
    WRITE = auto()
    WRITE_LATER = auto()

    @property
    def writes(self) -> bool:
        return self in (Mode.WRITE, Mode.WRITE_LATER)

    @property
    def on_sqlite(self) -> str:
        return "IMMEDIATE" if self is Mode.WRITE else "DEFERRED"


Start = Callable[[Connection], Opening]
# Takes a connection from an engine, at an isolation level.
Checkout = Callable[[Engine, str], AbstractContextManager[Connection]]


class Transactions(Protocol):
    """Whose transactions a `Database` works in."""

    can_overlap: bool

    @property
    def wait_seconds(self) -> Sequence[float]:
        """How long each attempt waits for a lock on PostgreSQL. The last is repeated until the time is up."""

    def begin(
        self, mode: Mode, start: Start, lock_seconds: float | None
    ) -> AbstractContextManager[Connection]:
        """Begin, call `start`, and yield. Keep the work only if the block ends well."""

    def commit_so_far(self, connection: Connection) -> None: ...

    def can_retry_after(self, error: LedgerError) -> bool: ...


class OwnTransactions:
    def __init__(self, engine: Engine, checkout: Checkout, schema_name: str | None) -> None:
        self._checkout = partial(checkout, engine)
        self._schema_map = schema_map(schema_name)
        # That pool hands its one connection to all comers, whose rollbacks would undo each other's work.
        self._turns = threading.RLock() if isinstance(engine.pool, StaticPool) else None
        self._crowd = Crowd()
        # Python joins a pool's threads as it exits, and they might be waiting for a loop that has stopped.
        self.can_overlap = not engine.dialect.is_async

    @property
    def wait_seconds(self) -> Sequence[float]:
        return (self._crowd.turn_seconds,)

    @contextmanager
    def begin(self, mode: Mode, start: Start, lock_seconds: float | None) -> Iterator[Connection]:
        isolation = "REPEATABLE READ" if mode is Mode.READ_ONE_MOMENT else "READ COMMITTED"
        if self._turns is not None:
            leave_the_event_loop()
        since = time.monotonic()
        while True:
            with self._turns or nullcontext(), self._checkout(isolation) as connection:
                set_our_options(connection, self._schema_map)
                sqlite_locks.limit_waits(connection, lock_seconds)
                try:
                    turn = sqlite_locks.Turn(self._crowd.turn_seconds, since)
                    if mode is Mode.READ or sqlite_locks.begin(connection, mode.on_sqlite, turn):
                        start(connection)
                        yield connection
                        # After a read too: psycopg forgets its prepared statements otherwise.
                        self._commit(connection)
                        return
                finally:
                    sqlite_locks.end(connection, "ROLLBACK")
            self._crowd.stand_aside()

    def commit_so_far(self, connection: Connection) -> None:
        self._commit(connection)
        sqlite_locks.begin(connection, "IMMEDIATE")

    def can_retry_after(self, error: LedgerError) -> bool:
        if isinstance(error, LockTimeoutError):
            self._crowd.note_timeout()
        return True

    def _commit(self, connection: Connection) -> None:
        stop_if_cancelled()
        connection.commit()
        sqlite_locks.end(connection, "COMMIT")


def schema_map(schema_name: str | None) -> dict[str | None, str | None] | None:
    return None if schema_name is None else {None: schema_name}


def set_our_options(connection: Connection, schemas: dict[str | None, str | None] | None) -> None:
    """Use the ledger's schema, and drop an application's streaming, which makes a cursor of every statement."""
    options = connection.get_execution_options()
    kept = {name: value for name, value in options.items() if name not in ("stream_results", "yield_per")}
    # SQLAlchemy has no public way to unset an option, so pyproject.toml caps it at the versions tested.
    connection._execution_options = immutabledict(kept | {"schema_translate_map": schemas})


@contextmanager
def from_own_engine(engine: Engine, isolation: str) -> Iterator[Connection]:
    with _connect(engine) as connection:
        if on_postgresql(connection) and isolation != "READ COMMITTED":
            connection.execution_options(isolation_level=isolation)
        yield connection


@contextmanager
def from_their_engine(engine: Engine, isolation: Any) -> Iterator[Connection]:
    """Lend one of an application's connections, and give it back as it was."""
    with _connect(engine) as connection, ExitStack() as undo:
        if on_postgresql(connection) and is_autocommit(connection):
            # SQLAlchemy would put it back to the server's default, and the application would never commit again.
            connection.dialect.set_isolation_level(_dbapi(connection), isolation)
            undo.callback(_back_to_autocommit, connection)
        elif on_postgresql(connection):
            connection.execution_options(isolation_level=isolation)
        connection.begin()
        yield connection


def is_autocommit(connection: Connection) -> bool:
    if on_postgresql(connection):
        return bool(_dbapi(connection).autocommit)
    return sqlite_locks.ignores_transactions(connection)


def _back_to_autocommit(connection: Connection) -> None:
    if not connection.invalidated:
        connection.rollback()
        connection.dialect.set_isolation_level(_dbapi(connection), "AUTOCOMMIT")


def _dbapi(connection: Connection) -> Any:
    return connection.connection.dbapi_connection


def _connect(engine: Engine) -> Connection:
    with connecting(engine.url):
        return engine.connect()
