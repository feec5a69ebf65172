"""Use cases on an application's async connections.

A use case runs on a thread, since it may read files or compute for minutes. Each of its statements is handed to
the event loop, which owns the connection. So cancelling a call never interrupts the driver, which would cost the
application its transaction: the thread is told to stop, and undoes its work.

Brief work is first tried on the loop itself, in a greenlet, which saves the handing to and fro.
"""

import asyncio
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar, copy_context
from functools import lru_cache, partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

from sqlalchemy import URL, Connection, Dialect, Engine, NullPool, event
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.util import await_only, greenlet_spawn

from advice_ledger.store.db.dialects import POSTGRESQL
from advice_ledger.store.db.driver_errors import ConnectionLostError, connecting, translated
from advice_ledger.store.db.guest import Loan, borrow, requiring_a_connection
from advice_ledger.store.db.stand_ins import Borrowed, stand_in
from advice_ledger.store.db.transactions import from_their_engine
from advice_ledger.store.db.waits import (
    WouldBlockError,
    cancellation,
    on_event_loop,
    on_pause,
    stop_if_cancelled,
)

_T = TypeVar("_T")

# Further calls queue. A call that waits for another writer gives up its place, since that writer may be in
# the queue, and a guest never needs one.
_PLACES = 64
_TIMED_OUT = "a statement took longer than the driver's command_timeout"

_current: ContextVar["_Call"] = ContextVar("call")
_turns: "WeakKeyDictionary[object, asyncio.Lock]" = WeakKeyDictionary()
_places: "WeakValueDictionary[object, asyncio.Semaphore]" = WeakValueDictionary()


async def run_alone(work: Callable[[], _T], is_brief: bool, *, dialect: Dialect) -> _T:
    """A ledger that was opened by its URL has a synchronous driver, which only a thread may wait for."""
    return await _Call(None).run(work, is_brief=is_brief and dialect.is_async)


async def run_as_a_guest(work: Callable[[], _T], is_brief: bool, *, caller: Any, url: URL) -> _T:
    with translated(url.get_backend_name()), connecting(url), requiring_a_connection():
        theirs = await _connection_of(caller) if hasattr(caller, "get_bind") else caller
        connection = await theirs.run_sync(lambda each: each)
    # The savepoints of two calls that are gathered would interleave.
    async with _turn_on(connection):
        with translated(url.get_backend_name()), requiring_a_connection():
            loan = await theirs.run_sync(borrow)
        return await _Call(loan).run(work, is_brief=is_brief)


def _turn_on(connection: Connection) -> asyncio.Lock:
    """The transaction's end takes a turn too, since `gather` leaves calls running when another task fails.

    They would otherwise go on writing on a connection that the pool has given to someone else.
    """
    if (known := _turns.get(connection)) is not None:
        return known
    turn = _turns[connection] = asyncio.Lock()

    def see_calls_out(_connection: Connection) -> None:
        await_only(turn.acquire())
        turn.release()

    for ending in ("commit", "rollback"):
        event.listen(connection, ending, see_calls_out)
    return turn


async def _connection_of(session: Any) -> Any:
    if callable(session):  # a scoped one, which all tasks share
        session = session()
    # A session refuses a second call while it is connecting.
    async with _turns.setdefault(session, asyncio.Lock()):
        return await session.connection()


@contextmanager
def from_async_caller() -> Iterator[Loan]:
    call = _current.get()
    assert call.loan is not None
    with _beside(call, call.loan.connection, _OnTheLoop) as connection:
        yield call.loan._replace(connection=connection, abandon=partial(call.on_loop, call.loan.abandon))


@contextmanager
def from_async_engine(engine: Engine, isolation: str) -> Iterator[Connection]:
    call, checkout = _current.get(), from_their_engine(engine, isolation)
    theirs = call.on_loop_unless_cancelled(checkout.__enter__)
    try:
        with _beside(call, theirs, _OursOnTheLoop) as connection:
            yield connection
    finally:
        call.on_loop(partial(checkout.__exit__, None, None, None))


class _Call:
    def __init__(self, loan: Loan | None) -> None:
        self.loan = loan
        self._loop = asyncio.get_running_loop()
        self._cancelled = threading.Event()
        self._interruptible: set[asyncio.Task[Any] | None] = set()
        self._place: asyncio.Semaphore | None = None

    async def run(self, work: Callable[[], _T], *, is_brief: bool) -> _T:
        if is_brief:
            with suppress(WouldBlockError):
                task = self._loop.create_task(greenlet_spawn(work), context=self._context(is_on_loop=True))
                return await self._see_out(task)
        if self.loan is None:
            places = _places.setdefault(self._loop, asyncio.Semaphore(_PLACES))
            await places.acquire()
            self._place = places
        try:
            return await self._on_a_thread(partial(self._context(is_on_loop=False).run, work))
        finally:
            self._leave_place()

    async def _on_a_thread(self, work: Callable[[], _T]) -> _T:
        """The thread ends with its call, so a fork meets none. As a daemon, it lets a stopped loop's process exit."""
        job: Future[_T] = Future()

        def run() -> None:
            try:
                job.set_result(work())
            except BaseException as error:
                job.set_exception(error)

        thread = threading.Thread(target=run, name="advice-ledger", daemon=True)
        thread.start()
        try:
            return await self._see_out(asyncio.wrap_future(job))
        finally:
            if job.done():
                thread.join()

    def _make_way(self) -> None:
        if self._place is not None:
            self._loop.call_soon_threadsafe(self._leave_place)

    def _leave_place(self) -> None:
        if self._place is not None:
            self._place.release()
            self._place = None

    def _context(self, *, is_on_loop: bool) -> Context:
        context = copy_context()
        context.run(_current.set, self)
        context.run(cancellation.set, self._cancelled)
        context.run(on_event_loop.set, is_on_loop)
        context.run(on_pause.set, self._make_way)
        return context

    async def _see_out(self, outcome: asyncio.Future[_T]) -> _T:
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            self._cancelled.set()
            for task in filter(None, self._interruptible):
                task.cancel()
            # The caller may use its connection again as soon as we return.
            with _shielded_from_anyio():
                while not outcome.done():
                    with suppress(asyncio.CancelledError):
                        await asyncio.wait([outcome])
            if not outcome.cancelled():
                outcome.exception()  # or asyncio would log that nobody had looked
            raise

    def on_loop(self, work: Callable[[], _T]) -> _T:
        if on_event_loop.get():
            return work()
        return asyncio.run_coroutine_threadsafe(greenlet_spawn(work), self._loop).result()

    def on_loop_unless_cancelled(self, work: Callable[[], _T]) -> _T:
        def interruptibly() -> _T:
            stop_if_cancelled()
            self._interruptible.add(task := asyncio.current_task())
            try:
                return work()
            finally:
                self._interruptible.remove(task)

        return self.on_loop(interruptibly)


def _shielded_from_anyio() -> AbstractContextManager[object]:
    """anyio cancels a task again at every turn of the loop, which would spin until the thread had stopped."""
    anyio = sys.modules.get("anyio")
    return nullcontext() if anyio is None else anyio.CancelScope(shield=True)


class _OnTheLoop(Borrowed):
    """An async driver's connection, for use from a thread."""

    def __init__(self, call: _Call, theirs: Connection) -> None:
        super().__init__(theirs.connection.dbapi_connection)
        self.call = call
        self.is_given_back = False
        self.error = theirs.dialect.loaded_dbapi.Error
        self._owner, self._dialect = theirs, theirs.dialect

    @property
    def in_transaction(self) -> bool:
        return bool(self._theirs.driver_connection.in_transaction)

    def cursor(self, *name: Any, **options: Any) -> "_Buffered | _Declared | _Streaming":
        if not (name or options):
            return _Buffered(self, self._theirs.cursor)
        if self._dialect.name == POSTGRESQL:
            return _Declared(self)
        return _Streaming(self, partial(self._theirs.cursor, *name, **options))


class _OursOnTheLoop(_OnTheLoop):
    def commit(self) -> None:
        # After a first commit, SQLAlchemy does not know that another transaction has begun.
        self._end(self._owner.commit if self._owner.in_transaction() else self._theirs.commit)

    def rollback(self) -> None:
        self._end(self._owner.rollback if self._owner.in_transaction() else self._theirs.rollback)

    def _end(self, ending: Callable[[], object]) -> None:
        try:
            self.call.on_loop(ending)
        except TimeoutError as error:
            raise ConnectionLostError(
                f"{_TIMED_OUT} as the transaction ended, so it may be stored"
            ) from error


class _Buffered:
    """A cursor that visits the loop once for each statement."""

    description, rowcount, lastrowid = None, -1, None

    def __init__(self, connection: _OnTheLoop, make: Callable[[], Any]) -> None:
        self._call, self._error, self._make = connection.call, connection.error, make
        self._rows: deque[Any] = deque()

    def execute(self, statement: str, *parameters: Any) -> None:
        self._call.on_loop(partial(self._run, "execute", statement, *parameters))

    def executemany(self, statement: str, rows: Iterable[Any]) -> None:
        self._call.on_loop(partial(self._run, "executemany", statement, list(rows)))

    def fetchone(self) -> Any:
        return self._rows.popleft() if self._rows else None

    def fetchmany(self, size: int = 1) -> list[Any]:
        return [self._rows.popleft() for _ in range(min(size, len(self._rows)))]

    def fetchall(self) -> list[Any]:
        return self.fetchmany(len(self._rows))

    def close(self) -> None:
        self._rows.clear()

    def _run(self, method: str, *arguments: Any) -> None:
        cursor = self._make()
        try:
            getattr(cursor, method)(*arguments)
            self.description, self.rowcount = cursor.description, cursor.rowcount
            self.lastrowid = getattr(cursor, "lastrowid", None)
            self._rows = deque(cursor.fetchall() if self.description else ())
        except TimeoutError as error:
            # asyncpg has cancelled the statement, and is fit for more. SQLAlchemy would drop the connection.
            raise self._error(_TIMED_OUT) from error
        finally:
            cursor.close()


class _Declared:
    """Streams rows from PostgreSQL. asyncpg's own cursors cannot be closed, and keep a table from being dropped."""

    rowcount = -1

    def __init__(self, connection: _OnTheLoop) -> None:
        self._connection = connection
        self._name = f"ledger_{uuid.uuid4().hex}"
        self.description: Any = None

    def execute(self, statement: str, *parameters: Any) -> None:
        self._run(f"DECLARE {self._name} NO SCROLL CURSOR FOR {statement}", *parameters)
        self.description = self._run(f"FETCH 0 FROM {self._name}").description

    def fetchmany(self, size: int | str = 1) -> Any:
        return self._run(f"FETCH {size} FROM {self._name}").fetchall()

    def fetchall(self) -> Any:
        return self.fetchmany("ALL")

    def close(self) -> None:
        # The collector may get here late, and on the loop's own thread.
        if self.description is not None and not self._connection.is_given_back:
            with suppress(self._connection.error):  # a transaction that has failed closes it by rolling back
                self._run(f"CLOSE {self._name}")
        self.description = None

    def _run(self, statement: str, *parameters: Any) -> Any:
        cursor = self._connection.cursor()
        cursor.execute(statement, *parameters)
        return cursor


class _Streaming:
    """Streams rows from SQLite, through the driver's own cursor."""

    def __init__(self, connection: _OnTheLoop, make: Callable[[], Any]) -> None:
        self._connection = connection
        self._cursor = connection.call.on_loop(make)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._cursor, name)
        if not callable(found):
            return found
        return lambda *arguments: self._connection.call.on_loop(partial(found, *arguments))

    def close(self) -> None:
        if not self._connection.is_given_back:
            self._connection.call.on_loop(self._cursor.close)


@contextmanager
def _beside(call: _Call, theirs: Connection, kind: type[_OnTheLoop]) -> Iterator[Connection]:
    borrowed = kind(call, theirs)
    with stand_in(_engine_like(theirs.dialect, theirs.engine.url), borrowed) as connection:
        try:
            yield connection
        finally:
            borrowed.is_given_back = True
            if connection.invalidated:
                call.on_loop(partial(_report_dead, theirs))


def _report_dead(theirs: Connection) -> None:
    """When SQLAlchemy finds one dead for itself, it drops the pool's other connections too."""
    with suppress(SQLAlchemyError):
        theirs.exec_driver_sql("SELECT 1")
    theirs.invalidate()


@lru_cache(maxsize=32)
def _engine_like(dialect: Dialect, url: URL) -> Engine:
    """Without the application's listeners, which hear of the real connection."""
    return Engine(NullPool(lambda: NotImplemented), dialect, url)
