"""Reading queries from someone else's database: in one snapshot, streamed, and without writing."""

import re
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, Dialect, Executable, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.store.bulk.cursors import SQLITE_CRC
from advice_ledger.store.db.driver_errors import cause_of
from advice_ledger.store.db.urls import sqlite_path
from advice_ledger.text import printable

CHUNK_ROWS = 2000
_LARGEST_COPY_BYTES = 512 * 1024 * 1024
_CONNECT_TIMEOUT_SECONDS = 10
_MYSQL = ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"]
# What makes a transaction read-only and gives it one snapshot. Every transaction ends in a rollback.
_READ_ONLY = {
    "postgresql": ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"],
    "sqlite": ["PRAGMA query_only = ON", "BEGIN"],
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "oracle": ["SET TRANSACTION READ ONLY"],
}


class SourceDatabase:
    """`name` is safe to print and to store. Errors are cut off from their causes, which may hold the URL.

    `blocks_writers` says that the source's own application cannot write during a snapshot.
    """

    def __init__(self, address: str) -> None:
        self._url = url = _parse(address)
        path = sqlite_path(url)
        place = str(path.resolve()) if path else url.database
        backend = url.get_backend_name()
        self.name = printable(str(URL.create(backend, host=url.host, port=url.port, database=place)))
        self.blocks_writers = False
        self._connection: Connection

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._failing(f"cannot connect to the source {self.name}", "source_unreachable"):
            self._connection = self._connect()
        try:
            with self._failing(f"cannot read the source {self.name}", "source_unreachable"):
                for statement in _READ_ONLY.get(self.dialect.name, ()):
                    self._connection.exec_driver_sql(statement)
                if self.dialect.driver == "pysqlite":
                    self._prepare_sqlite()
            yield
        finally:
            with suppress(SQLAlchemyError):
                self._connection.close()

    @property
    def dialect(self) -> Dialect:
        return self._connection.dialect

    @contextmanager
    def running(self, title: str, statement: Executable, *, streamed: bool = True) -> Iterator[Any]:
        options = {"stream_results": True, "yield_per": CHUNK_ROWS} if streamed else {}
        with (
            self._failing(f"{title} failed on {self.name}", "source_error"),
            closing(self._connection.execute(statement, execution_options=options)) as result,
        ):
            yield result

    def _connect(self) -> Connection:
        url, path = self._url, sqlite_path(self._url)
        if path is not None and not path.is_file():  # connecting would create it
            raise FileNotFoundError("there is no such file")
        if url.get_backend_name() == "postgresql" and "psycopg" in url.get_driver_name():
            url = url.set(query={"connect_timeout": str(_CONNECT_TIMEOUT_SECONDS), **url.query})
        is_duckdb_file = url.get_backend_name() == "duckdb" and not (url.database or ":").startswith(":")
        options = {"read_only": True} if is_duckdb_file else {}
        engine = create_engine(url, poolclass=NullPool, connect_args=options)
        if engine.dialect.is_async:
            raise ValueError(f"{url.get_driver_name()} is an asynchronous driver; name a synchronous one")
        return engine.connect()

    def _prepare_sqlite(self) -> None:
        """Without a write-ahead log a reader keeps every writer out, so read a copy, which is quick to make."""
        driver: Any = self._connection.connection.driver_connection
        # Counting the pages takes the lock for reading, within the connection's timeout.
        pages, page_bytes, mode = (
            driver.execute(f"PRAGMA {name}").fetchall()[0][0]
            for name in ("page_count", "page_size", "journal_mode")
        )
        if mode != "wal" and pages * page_bytes > _LARGEST_COPY_BYTES:
            self.blocks_writers = True
        elif mode != "wal":
            copy = sqlite3.connect("")  # a file with no name, which goes with the process
            driver.backup(copy)
            self._connection.close()
            self._connection = create_engine("sqlite://", creator=lambda: copy, poolclass=NullPool).connect()
            (driver := copy).execute("PRAGMA query_only = ON")
        driver.create_function(SQLITE_CRC, 1, zlib.crc32, deterministic=True)

    @contextmanager
    def _failing(self, what: str, code: str) -> Iterator[None]:
        try:
            yield
        except LedgerError:
            raise
        except (ImportError, NoSuchModuleError) as error:
            raise LedgerError(f"{what}: its driver is not installed ({cause_of(error)})", code=code) from None
        except Exception as error:  # any driver's, and not all of them pass through SQLAlchemy
            raise LedgerError(f"{what}: {self._without_secrets(cause_of(error))}", code=code) from None

    def _without_secrets(self, message: str) -> str:
        query = self._url.normalized_query
        named = [
            name for name in query if re.search("pass|pwd|secret|key|token|connect$", name, re.IGNORECASE)
        ]
        for secret in filter(None, [self._url.password, *(value for name in named for value in query[name])]):
            message = re.sub(rf"(?<!\w){re.escape(printable(secret))}(?!\w)", "***", message)
        return message


def _parse(address: str) -> URL:
    # Neither message echoes the URL, which may hold a password.
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        example = "sqlite:///plant.db or postgresql://user@host/database"
        raise InvalidValueError(f"the source's URL cannot be read; write it like {example}") from None
    if "@" in f"{url.host}" or (url.password and "@" in f"{url.database}"):
        raise InvalidValueError("the source's URL has more than one @; write an @ in a password as %40")
    # SQLAlchemy 2.0 would choose psycopg2, which need not be installed.
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url
