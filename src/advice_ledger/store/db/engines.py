"""Engines: making our own, checking an application's, and keeping a forked process off its parent's connections."""

import os
import sqlite3
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from sqlalchemy import URL, Engine, Pool, QueuePool, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError

from advice_ledger.errors import InvalidValueError
from advice_ledger.store.db import waits
from advice_ledger.store.db.driver_errors import is_disconnection
from advice_ledger.store.db.urls import EXAMPLES, display_name, is_in_memory, parse_url

if TYPE_CHECKING:
    import psycopg

_CONNECT_TIMEOUT_SECONDS = 10
_DRIVERS = {"postgresql": ("psycopg", "psycopg2", "asyncpg"), "sqlite": ("pysqlite", "aiosqlite")}

_in_use: WeakSet[Engine] = WeakSet()
_inherited: list[Pool] = []


def make_engine(address: str | URL, *, pool_seconds: float | None = None) -> Engine:
    url = parse_url(address)
    make = _sqlite_engine if url.drivername == "sqlite" else _postgresql_engine
    try:
        return make(url, waits.POOL_SECONDS if pool_seconds is None else pool_seconds)
    except (ArgumentError, ValueError):
        raise InvalidValueError(
            f"{display_name(url)} is not a usable URL; write it like {EXAMPLES}"
        ) from None


def check_driver(engine: Engine) -> None:
    if engine.dialect.driver not in _DRIVERS.get(engine.dialect.name, ()):
        raise InvalidValueError(
            f"the ledger cannot work on {engine.url.drivername}; it works on PostgreSQL with psycopg, "
            "psycopg2 or asyncpg, and on SQLite with sqlite3 or aiosqlite"
        )


def protect_from_forks(engine: Engine) -> None:
    if not is_in_memory(engine.url):  # a child has its own copy of that
        _in_use.add(engine)


def _close_sqlite_files() -> None:
    """SQLite notes a file's locks for the whole process, so a child would believe that it held its parent's."""
    for engine in list(_in_use):
        # The other pools would close a connection that is in use, too.
        if engine.dialect.driver == "pysqlite" and isinstance(engine.pool, QueuePool):
            engine.dispose()


def _leave_the_parents_connections() -> None:
    for engine in list(_in_use):
        _inherited.append(engine.pool)  # asyncpg would hang up on the server when a connection is collected
        engine.dispose(close=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_close_sqlite_files, after_in_child=_leave_the_parents_connections)


def _postgresql_engine(url: URL, pool_seconds: float) -> Engine:
    arguments: dict[str, Any] = {"client_encoding": "utf8"}
    if "connect_timeout" not in url.query:
        arguments["connect_timeout"] = _CONNECT_TIMEOUT_SECONDS
    # The locks assume that a statement sees what was committed while the one before it waited.
    engine = create_engine(
        url,
        connect_args=arguments,
        isolation_level="READ COMMITTED",
        use_native_hstore=False,
        pool_timeout=pool_seconds,
    )
    event.listen(engine, "connect", _prepare_only_if_direct)
    event.listen(engine, "handle_error", _notice_a_closed_socket)
    return engine


def _notice_a_closed_socket(context: ExceptionContext) -> None:
    """psycopg can find the socket closed before it calls the connection broken, which is all that SQLAlchemy asks."""
    if context.connection is not None and is_disconnection(context.original_exception):
        context.is_disconnect = True


def _prepare_only_if_direct(connection: "psycopg.Connection[Any]", _record: object) -> None:
    """Behind a pooler in transaction mode, a prepared statement is gone by the next transaction."""
    # A pooler makes up the process id that it announces, having no one server process to name.
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.prepare_threshold = None
    connection.rollback()


def _sqlite_engine(url: URL, pool_seconds: float) -> Engine:
    arguments: dict[str, Any] = {"check_same_thread": False}
    if "timeout" not in url.query:
        arguments["timeout"] = waits.SQLITE_LOCK_SECONDS
    # A database in memory lives in one connection, which threads take in turns.
    size, overflow = (1, 0) if is_in_memory(url) and "uri" not in url.query else (5, -1)
    engine = create_engine(
        url,
        connect_args=arguments,
        poolclass=QueuePool,
        pool_size=size,
        max_overflow=overflow,
        pool_timeout=pool_seconds,
    )
    event.listen(engine, "connect", _set_pragmas)
    return engine


def _set_pragmas(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # Any write can move a name within the file, and `erase` could not find the copy that it left behind.
    connection.execute("PRAGMA main.secure_delete = ON")
