"""From a URL to an engine, and back to a name that is safe to print."""

import re
import sqlite3
from pathlib import Path
from typing import Any

import psycopg
from sqlalchemy import URL, Engine, QueuePool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from advice_ledger.errors import InvalidValueError
from advice_ledger.text import printable, show

# Longer than any import, which holds SQLite's one write lock while it merges.
_SQLITE_TIMEOUT_SECONDS = 3600
_CONNECT_TIMEOUT_SECONDS = 10
_DRIVERS = {
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
    "postgresql+psycopg": "postgresql+psycopg",
    "sqlite": "sqlite",
    "sqlite+pysqlite": "sqlite",
}
_EXAMPLES = "sqlite:///advice-ledger.db or postgresql://user@host/database"


def make_engine(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        # Not echoed: it may hold a password.
        raise InvalidValueError(f"the database URL cannot be read; write it like {_EXAMPLES}") from None
    if url.drivername not in _DRIVERS:
        raise InvalidValueError(f"{show(url.drivername)} databases are not supported; use {_EXAMPLES}")
    if "@" in f"{url.host}" or (url.password and "@" in f"{url.database}"):
        # Part of the password would otherwise be taken for the host, and printed.
        raise InvalidValueError("the database URL has more than one @; write an @ in a password as %40")
    url = url.set(drivername=_DRIVERS[url.drivername])
    try:
        return _sqlite_engine(url) if url.drivername == "sqlite" else _postgresql_engine(url)
    except (ArgumentError, ValueError):
        raise InvalidValueError(
            f"{display_name(url)} is not a usable URL; write it like {_EXAMPLES}"
        ) from None


def check_driver(engine: Engine) -> None:
    dialect = engine.dialect
    if f"{dialect.name}+{dialect.driver}" not in _DRIVERS or dialect.is_async:
        raise InvalidValueError(
            f"the ledger needs a synchronous postgresql+psycopg or sqlite engine, not {engine.url.drivername}"
        )


def display_name(url: URL) -> str:
    secrets = [name for name in url.query if re.search("pass|secret|key", name, re.IGNORECASE)]
    shown = url.difference_update_query(secrets).set(drivername=url.get_backend_name())
    return printable(shown.render_as_string(hide_password=True))


def sqlite_path(url: URL) -> Path | None:
    """Return the file behind a SQLite URL, or `None` if it is anything else."""
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:") or "uri" in url.query:
        return None
    return Path(str(url.database))


def _postgresql_engine(url: URL) -> Engine:
    arguments: dict[str, Any] = {"client_encoding": "utf8"}
    if "connect_timeout" not in url.query:
        arguments["connect_timeout"] = _CONNECT_TIMEOUT_SECONDS
    # The locks assume that a statement sees what was committed while the one before it waited.
    engine = create_engine(
        url, connect_args=arguments, isolation_level="READ COMMITTED", use_native_hstore=False
    )
    event.listen(engine, "connect", _prepare_only_if_direct)
    return engine


def _prepare_only_if_direct(connection: psycopg.Connection[Any], _record: object) -> None:
    """Behind a pooler in transaction mode, a prepared statement is gone by the next transaction."""
    # A pooler makes up the process id that it announces, having no one server process to name.
    if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
        connection.prepare_threshold = None
    connection.rollback()


def _sqlite_engine(url: URL) -> Engine:
    arguments: dict[str, Any] = {"check_same_thread": False}
    if "timeout" not in url.query:
        arguments["timeout"] = _SQLITE_TIMEOUT_SECONDS
    # A database in memory lives in one connection, which threads take in turns.
    in_memory = url.database in (None, "", ":memory:")
    size, overflow = (1, 0) if in_memory else (5, -1)
    engine = create_engine(
        url, connect_args=arguments, poolclass=QueuePool, pool_size=size, max_overflow=overflow
    )
    event.listen(engine, "connect", _set_pragmas)
    return engine


def _set_pragmas(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    # Any write can move a name within the file, and `erase` could not find the copy that it left behind.
    connection.execute("PRAGMA main.secure_delete = ON")
