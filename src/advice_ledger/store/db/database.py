"""Running a use case's work in a transaction: the schema's check, bounded waits, and retries."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeVar

from sqlalchemy import URL, Connection, Engine

from advice_ledger.errors import InvalidValueError, LedgerError, NotFoundError
from advice_ledger.store.db import engines, opening, schema, sqlite_locks, urls, waits
from advice_ledger.store.db.dialects import POSTGRESQL, take_lock, try_lock
from advice_ledger.store.db.driver_errors import (
    ConnectionLostError,
    LockTimeoutError,
    driver_errors,
    translate,
    translated,
)
from advice_ledger.store.db.guest import GuestTransactions, Lender
from advice_ledger.store.db.transactions import (
    Checkout,
    Mode,
    OwnTransactions,
    Transactions,
    from_own_engine,
    from_their_engine,
)
from advice_ledger.store.db.waits import Patience
from advice_ledger.text import show

_T = TypeVar("_T")
_Item = TypeVar("_Item")

_OVERLAPPING = 4


@dataclass(kw_only=True, slots=True)
class _Site:
    """Where a ledger is. Its own transactions and its callers' share this."""

    engine: Engine
    name: str
    schema_name: str | None
    may_create: bool
    lock_seconds: float | None
    was_found: bool = False


class _LedgerUnreadableError(LedgerError):
    """The ledger was there, but may have gone, as it does when the transaction that set it up rolls back."""


class Database:
    """One ledger's database. Nothing connects until the first read or write."""

    def __init__(self, site: _Site, transactions: Transactions, *, owns_engine: bool) -> None:
        self._site = site
        self._transactions = transactions
        self._owns_engine = owns_engine
        self.name, self.schema_name = site.name, site.schema_name
        self.url, self.dialect = site.engine.url, site.engine.dialect

    @classmethod
    def open(
        cls,
        target: str | URL | Engine,
        *,
        schema_name: str | None = None,
        create: bool,
        lock_seconds: float | None = None,
        pool_seconds: float | None = None,
        lend: Checkout = from_their_engine,
    ) -> Self:
        """`lend` takes a connection from an engine that was given."""
        if not isinstance(target, Engine):
            engine, lend = engines.make_engine(target, pool_seconds=pool_seconds), from_own_engine
        elif pool_seconds is None:
            engines.check_driver(engine := target)
        else:
            raise InvalidValueError(
                "your engine has its own pool; set pool_timeout there", field="pool_timeout"
            )
        _check_schema_name(schema_name, engine)
        engines.protect_from_forks(engine)
        name = urls.display_name(engine.url) + (f" (schema {schema_name})" if schema_name else "")
        site = _Site(
            engine=engine, name=name, schema_name=schema_name, may_create=create, lock_seconds=lock_seconds
        )
        transactions = OwnTransactions(engine, lend, schema_name)
        return cls(site, transactions, owns_engine=engine is not target)

    def within(self, lend: Lender) -> Self:
        return type(self)(self._site, GuestTransactions(lend, self.schema_name), owns_engine=False)

    @property
    def owns_transactions(self) -> bool:
        return isinstance(self._transactions, OwnTransactions)

    def close(self) -> None:
        if self._owns_engine:
            self._site.engine.dispose()

    def read(self, work: Callable[[Connection], _T], *, consistent: bool = False) -> _T:
        """Run `work` in a transaction that writes nothing. If `consistent`, all its queries see one moment."""
        return self._in_ledger(Mode.READ_ONE_MOMENT if consistent else Mode.READ, work, create=False)

    def write(self, work: Callable[[Connection], _T], *, create: bool = False) -> _T:
        """Run `work` in one transaction, and again if it loses to another writer.

        With `create`, a database with no ledger is set up first.
        """
        return self._in_ledger(Mode.WRITE, work, create=create)

    def reading(self, *, consistent: bool = False) -> AbstractContextManager[Connection]:
        """Like `read`, for work that cannot be run twice."""
        return self._once(Mode.READ_ONE_MOMENT if consistent else Mode.READ, create=False)

    def writing(
        self, *, create: bool = False, lock_later: bool = False
    ) -> AbstractContextManager[Connection]:
        """Like `write`, for work that cannot be run twice.

        With `lock_later`, touch only temporary tables until `take_write_lock`: SQLite's other writers go on.
        """
        return self._once(Mode.WRITE_LATER if lock_later else Mode.WRITE, create=create)

    def overlapping(self, work: Callable[[_Item], _T], items: Sequence[_Item]) -> Iterator[_T]:
        """Like `map`, but a few at a time where there is a server to keep busy while Python works."""
        if self.dialect.name != POSTGRESQL or len(items) < 2 or not self._transactions.can_overlap:
            yield from map(work, items)
            return
        context = copy_context()
        with ThreadPoolExecutor(_OVERLAPPING) as pool:
            yield from pool.map(lambda item: context.copy().run(work, item), items)

    def commit_so_far(self, connection: Connection) -> None:
        """Commit in the middle of `writing`, and go on in a new transaction."""
        self._transactions.commit_so_far(connection)
        self._open_ledger(connection, Mode.WRITE, self._patience(), at_one_go=True)

    def status(self) -> schema.SchemaStatus:
        path = urls.sqlite_path(self.url)
        if self.owns_transactions and path is not None and not path.exists():
            return schema.status_of(self.name, None)  # connecting would create the file
        return schema.status_of(
            self.name, self._retrying(Mode.READ, self._open_database, schema.load_revision)
        )

    def upgrade(self) -> schema.SchemaStatus:
        """Set up or upgrade the schema, and return what it was before."""
        if self._owns_engine and self.dialect.name != POSTGRESQL:
            # SQLite does not wait for the lock that this needs.
            self._retrying(
                Mode.READ,
                self._open_database,
                lambda each: each.exec_driver_sql("PRAGMA journal_mode = WAL").all(),
            )
        return self._retrying(Mode.WRITE, self._open_database, self._migrate)

    def _migrate(self, connection: Connection) -> schema.SchemaStatus:
        take_lock(connection, "migrate")
        before = schema.status_of(self.name, schema.load_revision(connection))
        schema.refuse_newer(before)
        if before.state == "older":
            opening.wait_for_writers(connection)
        if before.state != "current":
            from advice_ledger.store.db.migrations import migrate

            migrate(connection)
        return before

    def _in_ledger(self, mode: Mode, work: Callable[[Connection], _T], *, create: bool) -> _T:
        if self._site.was_found:
            try:
                return self._retrying(mode, self._open_ledger, work)
            except _LedgerUnreadableError:
                self._site.was_found = False
        self._find_or_set_up(create=create)
        return self._retrying(mode, self._open_ledger, work)

    @contextmanager
    def _once(self, mode: Mode, *, create: bool) -> Iterator[Connection]:
        # This also makes the pool drop its connections if they are dead, as they are after a server's restart.
        self._in_ledger(Mode.READ, lambda _: None, create=create)
        # A transaction that has read SQLite's tables could not take the write lock once another had written.
        checks_last = mode is Mode.WRITE_LATER and self.dialect.name != POSTGRESQL
        start = partial(self._open_ledger, mode=mode, patience=self._patience(), at_one_go=True)
        first = (lambda _: opening.Opening()) if checks_last else start
        with (
            translated(self.name),
            self._transactions.begin(mode, first, self._site.lock_seconds) as connection,
        ):
            yield connection
            if checks_last:
                start(connection)

    def _retrying(
        self,
        mode: Mode,
        start: Callable[[Connection, Mode, Patience], opening.Opening],
        work: Callable[[Connection], _T],
    ) -> _T:
        patience = self._patience()
        begin = partial(
            self._transactions.begin, mode, lambda each: start(each, mode, patience), self._site.lock_seconds
        )
        while True:
            waits.stop_if_cancelled()
            committing = False
            try:
                with translated(self.name), begin() as connection:
                    result = work(connection)
                    committing = True
                return result
            except LedgerError as error:
                # It may have been committed, and only the caller knows whether to send it again.
                in_doubt = committing and isinstance(error, ConnectionLostError)
                if in_doubt or not self._transactions.can_retry_after(error):
                    raise
                patience.pause_or_raise(error)

    def _find_or_set_up(self, *, create: bool) -> None:
        waits.leave_the_event_loop()
        status = self.status()
        schema.refuse_newer(status)
        schema.refuse_older(status)
        if status.state == "missing":
            if not (create and self._site.may_create):
                raise NotFoundError(
                    f"there is no ledger at {self.name}; start one with: advice-ledger import, or db upgrade",
                    code="no_ledger",
                )
            self.upgrade()
        self._site.was_found = True

    def _open_database(self, connection: Connection, _mode: Mode, patience: Patience) -> opening.Opening:
        return self._heed(opening.open_database(connection, wait_seconds=self._next_wait(patience)), patience)

    def _open_ledger(
        self, connection: Connection, mode: Mode, patience: Patience, *, at_one_go: bool = False
    ) -> opening.Opening:
        may_wait_long = self._site.lock_seconds is None and (at_one_go or patience.timeouts)
        if may_wait_long and not try_lock(connection, waits.FILLING_LOCK, shared=True):
            patience.lock_seconds = waits.SQLITE_LOCK_SECONDS
        wait_seconds = patience.lock_seconds if at_one_go else self._next_wait(patience)
        try:
            if mode is Mode.WRITE:
                sqlite_locks.lock_before_reading(connection)
            found = opening.open_ledger(connection, wait_seconds=wait_seconds, writes=mode.writes)
        except driver_errors() as error:
            if type(meaning := translate(error, self.name)) is LedgerError:
                raise _LedgerUnreadableError(str(meaning), code=meaning.code) from error
            raise
        if found.revision != schema.REVISIONS[-1]:
            status = schema.status_of(self.name, found.revision)
            schema.refuse_newer(status)
            schema.refuse_older(status)
            raise _LedgerUnreadableError(f"there is no ledger at {self.name}", code="no_ledger")
        self._heed(found, patience)
        if found.is_being_upgraded:
            raise LockTimeoutError(f"{self.name} is busy (it is being upgraded); try again")
        return found

    def _patience(self) -> Patience:
        given = self._site.lock_seconds
        return Patience(waits.POSTGRESQL_LOCK_SECONDS if given is None else given)

    def _next_wait(self, patience: Patience) -> float:
        steps = self._transactions.wait_seconds
        return min(steps[min(patience.timeouts, len(steps) - 1)], patience.seconds_left)

    def _heed(self, found: opening.Opening, patience: Patience) -> opening.Opening:
        """A `lock_timeout` that the application or the server has set stands in for our default."""
        if found.their_lock_ms and self._site.lock_seconds is None:
            patience.lock_seconds = found.their_lock_ms / 1000
        return found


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
