"""Transactions on connections of our own, with retries."""

import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine
from sqlalchemy.exc import DBAPIError

from advice_ledger.errors import BusyError, InvalidTypeError, InvalidValueError, LedgerError, NotFoundError
from advice_ledger.store.db import engines, schema, sqlite_locks
from advice_ledger.store.db.dialects import POSTGRESQL, on_postgresql, take_lock
from advice_ledger.store.db.driver_errors import ConnectionLostError, cause_of, translated
from advice_ledger.text import show

_T = TypeVar("_T")
_Item = TypeVar("_Item")

ATTEMPTS = 8
_OVERLAPPING = 4
_FIRST_PAUSE_SECONDS = 0.02


class Database:
    """One ledger's database. Nothing connects until the first read or write."""

    _attempts = ATTEMPTS

    def __init__(self, target: str | URL | Engine, *, schema_name: str | None, create: bool) -> None:
        if not isinstance(target, str | URL | Engine):
            raise InvalidTypeError(f"the database must be a URL or an Engine, not {type(target).__name__}")
        self._owns_engine = not isinstance(target, Engine)
        engine = target if isinstance(target, Engine) else engines.make_engine(target)
        engines.check_driver(engine)
        _check_schema_name(schema_name, engine)
        self.name = engines.display_name(engine.url) + (f" (schema {schema_name})" if schema_name else "")
        self.schema_name = schema_name
        self.dialect = engine.dialect
        self._create = create
        self._is_current = False
        self._was_set_up_by_guest = False
        self._schema_map = None if schema_name is None else {None: schema_name}
        options: dict[str, Any] = {}
        if schema_name is not None or not self._owns_engine:
            options["schema_translate_map"] = self._schema_map
        if not self._owns_engine and engine.dialect.name == POSTGRESQL:
            options["isolation_level"] = "READ COMMITTED"
        self._engine = engine.execution_options(**options) if options else engine

    def close(self) -> None:
        if self._owns_engine:
            self._engine.dispose()

    def read(self, work: Callable[[Connection], _T], *, consistent: bool = False) -> _T:
        """Run `work` in a transaction that writes nothing. If `consistent`, all its queries see one moment."""
        return self._retrying(lambda: self._reading(consistent=consistent), work)

    def write(self, work: Callable[[Connection], _T], *, create: bool = False) -> _T:
        """Run `work` in one transaction, and again if it loses to another writer.

        With `create`, a database with no ledger is set up first.
        """
        return self._retrying(lambda: self._writing(create=create), work)

    def reading(self, *, consistent: bool = False) -> AbstractContextManager[Connection]:
        """Like `read`, for work that cannot be run twice."""
        self._replace_dead_connections()
        return self._reading(consistent=consistent)

    def writing(
        self, *, create: bool = False, lock_later: bool = False
    ) -> AbstractContextManager[Connection]:
        """Like `write`, for work that cannot be run twice.

        With `lock_later`, touch only temporary tables until `take_write_lock`: SQLite's other writers go on.
        """
        self._replace_dead_connections()
        return self._writing(create=create, sqlite_mode="DEFERRED" if lock_later else "IMMEDIATE")

    def overlapping(self, work: Callable[[_Item], _T], items: Sequence[_Item]) -> Iterator[_T]:
        """Like `map`, but a few at a time where there is a server to keep busy while Python works."""
        if self.dialect.name != POSTGRESQL or len(items) < 2:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(_OVERLAPPING) as pool:
            yield from pool.map(work, items)

    def commit_so_far(self, connection: Connection) -> None:
        """Commit in the middle of `writing`, and go on in a new transaction."""
        connection.commit()
        sqlite_locks.begin(connection, "IMMEDIATE")

    def status(self) -> schema.SchemaStatus:
        path = engines.sqlite_path(self._engine.url)
        if path is not None and not path.exists():
            return schema.status_of(self.name, None)  # connecting would create the file
        return schema.status_of(self.name, self._retrying(self._connected, schema.load_revision))

    def upgrade(self) -> schema.SchemaStatus:
        """Set up or upgrade the schema, and return what it was before."""
        if self._owns_engine and self.dialect.name != POSTGRESQL:
            # SQLite does not wait for the lock that this needs.
            self._retrying(
                self._connected, lambda each: each.exec_driver_sql("PRAGMA journal_mode = WAL").all()
            )
        return self._retrying(lambda: self._transaction("IMMEDIATE"), self._migrate)

    @contextmanager
    def _reading(self, *, consistent: bool) -> Iterator[Connection]:
        self._require_ledger(create=False)
        with self._connected() as connection:
            if consistent and on_postgresql(connection):
                connection.execution_options(isolation_level="REPEATABLE READ")
            elif consistent:
                sqlite_locks.begin(connection, "DEFERRED")
            yield connection
            connection.commit()  # psycopg forgets its prepared statements at a rollback

    def _writing(self, *, create: bool, sqlite_mode: str = "IMMEDIATE") -> AbstractContextManager[Connection]:
        self._require_ledger(create=create)
        return self._transaction(sqlite_mode)

    def _replace_dead_connections(self) -> None:
        """The pool drops all its connections on finding one dead, as they are after a server's restart."""
        if self._is_current:
            self.read(lambda connection: connection.exec_driver_sql("SELECT 1").all())

    def _migrate(self, connection: Connection) -> schema.SchemaStatus:
        take_lock(connection, "migrate")
        before = schema.status_of(self.name, schema.load_revision(connection))
        schema.refuse_newer(before)
        if before.state != "current":
            from advice_ledger.store.db.migrations import migrate

            migrate(connection)
        return before

    def _require_ledger(self, *, create: bool) -> None:
        if not self._is_current:
            self._check_or_set_up(create=create)
            self._is_current = True

    def _check_or_set_up(self, *, create: bool) -> None:
        status = self.status()
        schema.refuse_newer(status)
        schema.refuse_older(status)
        if status.state == "missing":
            if not (create and self._create):
                raise NotFoundError(
                    f"there is no ledger at {self.name}; start one with: advice-ledger import, or db upgrade",
                    code="no_ledger",
                )
            self.upgrade()

    def _connect(self) -> Connection:
        try:
            return self._engine.connect()
        except DBAPIError as error:
            message = f"cannot connect to {self.name}: {cause_of(error)}"
            raise LedgerError(message, code=ConnectionLostError.code) from error

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with translated(self.name), self._connect() as connection:
            yield connection

    @contextmanager
    def _transaction(self, sqlite_mode: str) -> Iterator[Connection]:
        with self._connected() as connection:
            sqlite_locks.begin(connection, sqlite_mode)
            yield connection
            connection.commit()

    def _retrying(
        self, begin: Callable[[], AbstractContextManager[Connection]], work: Callable[[Connection], _T]
    ) -> _T:
        for attempt in range(self._attempts - 1):
            committing = False
            try:
                with begin() as connection:
                    result = work(connection)
                    committing = True
                return result
            except ConnectionLostError:
                if committing:
                    raise  # it may have been committed, and only the caller knows whether to send it again
            except BusyError:
                pause_before_retry(attempt)
        with begin() as connection:
            return work(connection)


def pause_before_retry(attempt: int) -> None:
    time.sleep(_FIRST_PAUSE_SECONDS * 2**attempt * random.uniform(0.5, 1.5))


def _check_schema_name(name: object, engine: Engine) -> None:
    if name is None:
        return
    if engine.dialect.name != POSTGRESQL:
        raise InvalidValueError("only PostgreSQL has schemas; on SQLite, use another file", field="schema")
    if not isinstance(name, str) or not re.fullmatch(r"[\w -]+", name) or len(name.encode()) > 63:
        raise InvalidValueError(
            f"schema must be up to 63 bytes of letters, digits, spaces, _ and -, not {show(name)}",
            field="schema",
        )
