"""Reading queries from someone else's database: in one snapshot, streamed, and without writing."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from operator import length_hint
from typing import Any
from uuid import UUID

from sqlalchemy import (
    URL,
    Connection,
    Executable,
    NullPool,
    column,
    create_engine,
    false,
    func,
    literal_column,
    make_url,
    or_,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from advice_ledger.errors import InvalidValueError, LedgerError
from advice_ledger.store.db.driver_errors import cause_of
from advice_ledger.store.db.urls import sqlite_path
from advice_ledger.text import printable, show

_CHUNK_ROWS = 2000
_CHUNK_CHARACTERS = 1024 * 1024
_MEASURE_EVERY_ROWS = 16
_ALIAS = "source_rows"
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
# A cursor is saved with its type, so that the source compares like with like.
_CURSOR_TYPES: dict[str, Callable[[str], Any]] = {
    "int": int,
    "float": float,
    "Decimal": Decimal,
    "str": str,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "UUID": UUID,
    "bytes": bytes.fromhex,
}


class SourceDatabase:
    """`name` is safe to print and to store. Errors are cut off from their causes, which may hold the URL."""

    def __init__(self, address: str) -> None:
        self._url = url = _parse(address)
        path = sqlite_path(url)
        place = str(path.resolve()) if path else url.database
        backend = url.get_backend_name()
        self.name = printable(str(URL.create(backend, host=url.host, port=url.port, database=place)))
        self._connection: Connection

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        with self._failing(f"cannot connect to the source {self.name}", "source_unreachable"):
            self._connection = self._connect()
        try:
            with self._failing(f"cannot read the source {self.name}", "source_unreachable"):
                for statement in _READ_ONLY.get(self._connection.dialect.name, ()):
                    self._connection.exec_driver_sql(statement)
            yield
        finally:
            with suppress(SQLAlchemyError):
                self._connection.close()

    def query(self, title: str, sql: str) -> "SourceQuery":
        return SourceQuery(self, title, sql)

    @contextmanager
    def running(self, title: str, statement: Executable) -> Iterator[Any]:
        options = {"stream_results": True, "yield_per": _CHUNK_ROWS}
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
        engine = create_engine(url, poolclass=NullPool)
        if engine.dialect.is_async:
            raise ValueError(f"{url.get_driver_name()} is an asynchronous driver; name a synchronous one")
        return engine.connect()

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


class SourceQuery:
    """A user's query, whose colons and percent signs are its own."""

    def __init__(self, source: SourceDatabase, title: str, sql: str) -> None:
        self._source, self._title = source, title
        # The line break ends a last comment.
        self._text = text(re.sub(r";\s*(--[^\n']*\s*)*\Z", "", sql).replace(":", r"\:") + "\n")
        self._statement: Executable = self._text

    def names(self, *, nested: bool) -> list[str]:
        """Return the columns' names. Asking for no rows is cheapest, but not every query can be `nested`."""
        empty: Executable = (
            select(literal_column("*")).select_from(self._text.columns().subquery(_ALIAS)).where(false())
        )
        with self._source.running(self._title, empty if nested else self._text) as result:
            return list(result.keys())

    def follow(self, cursor: str, since: str | None) -> str | None:
        """From now on give only the rows from `since` on. Return where the next run can start."""
        rows = self._text.columns(column(cursor)).subquery(_ALIAS)
        highest = select(func.max(rows.c[cursor]))
        if since is not None:
            kind, _, value = since.partition(" ")
            # The last value is read again, since more rows may have come with it.
            newer = rows.c[cursor] >= _CURSOR_TYPES[kind](value)
            wanted = or_(newer, rows.c[cursor].is_(None))
            self._statement = select(literal_column("*")).select_from(rows).where(wanted)
            highest = highest.where(newer)
        with self._source.running(self._title, highest) as result:
            last = result.scalar()
        if last is None:
            return since
        if (kind := type(last).__name__) not in _CURSOR_TYPES:
            raise InvalidValueError(
                f"{self._title}: the cursor must be a number, a time or text, not {show(last)}"
            )
        return f"{kind} {last.hex() if isinstance(last, bytes) else last}"

    def chunks(self) -> Iterator[Sequence[Sequence[Any]]]:
        """Yield fewer rows at a time where they are long. Fetches start small, until their length is known."""
        rows: list[Sequence[Any]] = []
        fetched, wanted = 0, 1
        with self._source.running(self._title, self._statement) as result:
            while more := result.fetchmany(wanted):
                rows += more
                fetched += len(more)
                if len(rows) >= (fitting := _rows_that_fit(more)):
                    yield rows
                    rows = []
                wanted = min(fitting - len(rows), fetched)
        if rows:
            yield rows


def _rows_that_fit(rows: Sequence[Sequence[Any]]) -> int:
    sample = rows[::-_MEASURE_EVERY_ROWS]
    characters = sum(map(length_hint, chain(*sample))) // len(sample)
    return min(_CHUNK_ROWS, _CHUNK_CHARACTERS // (characters + 1) + 1)


def _parse(address: str) -> URL:
    # Neither message echoes the URL, which may hold a password.
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        example = "sqlite:///plant.db or postgresql://user@host/database"
        raise InvalidValueError(f"the source's URL cannot be read; write it like {example}") from None
    if "@" in f"{url.host}" or (url.password and "@" in f"{url.database}"):
        raise InvalidValueError("the source's URL has more than one @; write an @ in a password as %40")
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url
