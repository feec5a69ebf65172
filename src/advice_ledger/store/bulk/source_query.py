"""One of a user's queries on a sync's source: its columns, and its rows, narrowed by a cursor or not."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from operator import itemgetter, length_hint
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    case,
    column,
    false,
    func,
    literal_column,
    null,
    or_,
    select,
    text,
)

from advice_ledger.errors import LedgerError
from advice_ledger.store.bulk.cursors import checksum_sql, read_position
from advice_ledger.store.bulk.source import CHUNK_ROWS, SourceDatabase
from advice_ledger.text import printable, show

_CHUNK_CHARACTERS = 1024 * 1024
_MEASURE_EVERY_ROWS = 16
_ALIAS = "source_rows"
_MYSQL = ("mysql", "mariadb")
_MYSQL_TIMESTAMP, _MYSQL_BIT = 7, 16

Cells = Sequence[Any]


class Fetched(NamedTuple):
    """Some rows, column by column. `instants` has the true times of the columns that were given to `pin`."""

    columns: Sequence[Cells]
    instants: Sequence[Cells]
    checksums: Sequence[int] | None


class SourceQuery:
    """Its colons and percent signs are its own. Making one asks the source for its columns."""

    def __init__(self, source: SourceDatabase, title: str, sql: str, *, must_nest: bool) -> None:
        self._source, self._title, self._is_mysql = source, title, source.dialect.name in _MYSQL
        # The line break ends a last comment.
        self._text = text(re.sub(r";\s*(--[^\n']*\s*)*\Z", "", sql).replace(":", r"\:") + "\n")
        self._nests = must_nest or self._is_mysql or source.dialect.name == "postgresql"
        try:
            self.names, self._types = self._describe()
        except LedgerError:
            if must_nest or not self._is_mysql:
                raise
            self._nests = False  # MySQL cannot nest a query that repeats a name
            self.names, self._types = self._describe()
        self._rows = self._text.columns(*map(column, dict.fromkeys(self.names))).subquery(_ALIAS)
        self._skipped: set[str] = set()
        self._pinned: list[str] = []
        self._checksum: ColumnElement[int] | None = None
        self._wanted: ColumnElement[bool] | None = None

    def _describe(self) -> tuple[list[str], list[Any]]:
        """Asking for no rows is cheapest, but not every query can be nested."""
        every: ColumnElement[Any] = literal_column("*")
        empty = select(every).select_from(self._text.columns().subquery(_ALIAS)).where(false())
        with self._source.running(self._title, empty if self._nests else self._text) as result:
            return list(result.keys()), list(result.cursor.description)

    def scale(self, index: int) -> int | None:
        """Return how many decimal places a column's type has, if the driver says."""
        places = self._types[index][5]
        return places if isinstance(places, int) and 0 <= places <= 30 else None

    def skip(self, names: Collection[str]) -> None:
        """Fetch nothing in these columns, whose values the driver may not even be able to read."""
        if self._nests:
            self._skipped = {*names, *(name for name in self.names if self.names.count(name) > 1)}

    def pin(self, names: Collection[str]) -> list[str]:
        """Return those of the columns that hold instants but show local times, as MySQL's TIMESTAMP does.

        Setting the session to UTC would be simpler, but would change what DATE() and the like give in the query.
        """
        if self._is_mysql and self._nests:
            types = zip(self.names, self._types, strict=True)
            self._pinned = [name for name, type_ in types if name in names and type_[1] == _MYSQL_TIMESTAMP]
        return self._pinned

    def add_checksums(self) -> bool:
        """Return `False` if each row's checksum is only 1, so that their sum is a count."""
        quote = self._source.dialect.identifier_preparer.quote
        # SQLAlchemy doubles a percent sign when it quotes, and again in a literal.
        columns = [f"{_ALIAS}.{quote(name)}" for name in self.names if name not in self._skipped]
        if "%%" in quote("%"):
            columns = [each.replace("%%", "%") for each in columns]
        sql = checksum_sql(self._source.dialect.name, columns)
        self._checksum = literal_column(sql or "1")
        return sql is not None

    def follow(self, cursor: str, position: str) -> int:
        """From now on give only the rows from `position` on. Return the sum of the others' checksums."""
        # The last value is read again, since more rows may have come with it.
        wanted = or_(self._rows.c[cursor] >= read_position(position), self._rows.c[cursor].is_(None))
        unread = select(func.sum(case((wanted, literal_column("0")), else_=self._checksum)))
        # PostgreSQL gives a streamed query no parallel workers.
        with self._source.running(self._title, unread, streamed=False) as result:
            self._wanted = wanted
            return int(result.scalar() or 0)

    def chunks(self) -> Iterator[Fetched]:
        width = len(self.names)
        bits = [index for index, type_ in enumerate(self._types) if self._is_mysql and type_[1] == _MYSQL_BIT]
        try:
            for columns in self._fetch(self._statement()):
                for index in bits:
                    columns[index] = [
                        int.from_bytes(cell) if isinstance(cell, bytes) else cell for cell in columns[index]
                    ]
                pinned = zip(self._pinned, columns[width:], strict=False)
                instants = [_instants(columns[self.names.index(name)], seconds) for name, seconds in pinned]
                yield Fetched(columns[:width], instants, None if self._checksum is None else columns[-1])
        except LedgerError as error:
            if (name := self._find_unreadable()) is None:
                raise
            cast = f"CAST({printable(name)} AS {'char' if self._is_mysql else 'text'})"
            remedy = f"the cause is the column {show(name)}: leave it out of the query, or select {cast}"
            raise LedgerError(f"{error}; {remedy}", code=error.code) from None

    def _statement(self) -> Executable:
        extras: list[ColumnElement[Any]] = [func.unix_timestamp(self._rows.c[name]) for name in self._pinned]
        if self._checksum is not None:
            extras.append(self._checksum.label("ledger_checksum"))
        if not extras and not self._skipped:
            return self._text
        columns = (null().label(None) if name in self._skipped else self._rows.c[name] for name in self.names)
        query = select(*columns, *extras).select_from(self._rows)
        return query if self._wanted is None else query.where(self._wanted)

    def _fetch(self, statement: Executable) -> Iterator[list[Cells]]:
        """Yield columns, of fewer rows where those are long. Fetches start small, until their length is known."""
        rows: list[Cells] = []
        fetched, wanted = 0, 1
        with self._source.running(self._title, statement) as result:
            while more := result.fetchmany(wanted):
                rows += more
                fetched += len(more)
                fitting, more = _rows_that_fit(more), None
                if len(rows) >= fitting:
                    yield _as_columns(rows)
                wanted = min(fitting - len(rows), fetched)
        if rows:
            yield _as_columns(rows)

    def _find_unreadable(self) -> str | None:
        """A driver does not say which column it failed on, so try them one by one."""
        if not self._can_read(literal_column("1")):
            return None
        read = (name for name in self.names if name not in self._skipped)
        return next((name for name in read if not self._can_read(self._rows.c[name])), None)

    def _can_read(self, cells: ColumnElement[Any]) -> bool:
        with suppress(LedgerError):
            for _ in self._fetch(select(cells).select_from(self._rows)):
                pass
            return True
        return False


def _as_columns(rows: list[Cells]) -> list[Cells]:
    """This empties `rows`. Keeping them, or `zip(*rows)`, would set off the garbage collector's slow passes."""
    columns: list[Cells] = [list(map(itemgetter(index), rows)) for index in range(len(rows[0]))]
    rows.clear()
    return columns


def _instants(shown: Cells, seconds: Cells) -> Cells:
    return [
        datetime.fromtimestamp(float(second), UTC) if isinstance(cell, datetime) and second else cell
        for cell, second in zip(shown, seconds, strict=True)
    ]


def _rows_that_fit(rows: Sequence[Cells]) -> int:
    sample = rows[::-_MEASURE_EVERY_ROWS]
    characters = sum(map(length_hint, chain(*sample))) // len(sample)
    return min(CHUNK_ROWS, _CHUNK_CHARACTERS // (characters + 1) + 1)
