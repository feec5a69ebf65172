"""The metadata and the column types that every table shares."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from sqlalchemy import CheckConstraint, Column, DateTime, Dialect, MetaData, Text, TypeDecorator, cast
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.elements import ColumnElement
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine, UserDefinedType

from advice_ledger.errors import LedgerError
from advice_ledger.text import show

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_name)s_fkey",
        "ck": "%(table_name)s_%(constraint_name)s_check",
    }
)

# Marks a table that is only ever added to. A test checks that each has its triggers.
FACTS = {"facts": True}

# Byte order, as SQLite has by default, so that keys sort alike whatever the database's locale.
Key = Text().with_variant(Text(collation="C"), "postgresql")


def instant_text(moment: datetime) -> str:
    """Return a UTC instant at a fixed width, so that text order is time order."""
    # In two halves, which is nearly twice as fast as spelling an offset only to cut it off.
    return f"{date.isoformat(moment)}T{moment.time().isoformat('microseconds')}Z"


class Instant(TypeDecorator[datetime]):
    """A UTC instant: `timestamptz` on PostgreSQL, and text on SQLite, whose `DateTime` drops offsets."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.driver == "asyncpg":
            return _SentAsText()
        return Text() if dialect.name == "sqlite" else DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | str | None:
        if value is None or not (dialect.name == "sqlite" or dialect.driver == "asyncpg"):
            return value
        return instant_text(value.astimezone(UTC))

    def column_expression(self, column: ColumnElement[datetime]) -> ColumnElement[datetime]:
        return _InUtc(column)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[Any], datetime | None]:
        # One plain function for each dialect, since this runs for every reading that is loaded.
        return _from_text if dialect.name == "sqlite" else _from_naive_utc


class _SentAsText(UserDefinedType[datetime]):
    """asyncpg would store the first and the last instant that Python knows as infinities."""

    cache_ok = True

    def get_col_spec(self, **options: Any) -> str:
        return "TIMESTAMP WITH TIME ZONE"

    def bind_expression(self, value: Any) -> ColumnElement[datetime]:
        return cast(cast(value, Text), DateTime(timezone=True))


def _from_text(text: str | None) -> datetime | None:
    try:
        return None if text is None else datetime.fromisoformat(text)
    except (TypeError, ValueError):
        message = f"the database holds {show(text)} where an instant belongs; another program has altered it"
        raise LedgerError(message, code="database_error") from None


def _from_naive_utc(moment: datetime | None) -> datetime | None:
    return None if moment is None else datetime.combine(moment, moment.time(), UTC)


class _InUtc(FunctionElement[datetime]):
    """Reads an instant whatever the session's zone, in which year 1 or 9999 might not exist."""

    type = Instant()
    inherit_cache = True


@compiles(_InUtc)
def _already_in_utc(element: _InUtc, compiler: SQLCompiler, **options: Any) -> str:
    return compiler.process(element.clauses, **options)


@compiles(_InUtc, "postgresql")
def _convert_to_utc(element: _InUtc, compiler: SQLCompiler, **options: Any) -> str:
    return f"timezone('UTC', {compiler.process(element.clauses, **options)})"


class Stamp(NamedTuple):
    """When the ledger learnt a fact, and from whom."""

    recorded_at: datetime
    recorded_by: str | None


def stamp_columns() -> tuple[Column[datetime], Column[str]]:
    return Column("recorded_at", Instant, nullable=False), Column("recorded_by", Key)


def one_of(column: str, words: Iterable[str]) -> CheckConstraint:
    quoted = ", ".join(f"'{word}'" for word in words)
    return CheckConstraint(f"{column} IN ({quoted})", name=column)
