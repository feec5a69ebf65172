"""The names that a ledger holds, such as subjects and sources, for finding those that are nearly the same."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, select, true

from advice_ledger.records import Kind
from advice_ledger.store.db.dialects import as_given, chunks, given_rows, same
from advice_ledger.store.records.rows import standing
from advice_ledger.store.tables.base import Key
from advice_ledger.store.tables.records import observations, pairs, recommendations, series
from advice_ledger.store.tables.trials import assignments

_PLACES = {
    "subject_id": (series, recommendations, assignments),
    "check_key": (series, recommendations),
    "source": (recommendations, pairs),
    "group": (pairs,),
    "id": (pairs,),
}
_INDEXED = ("subject_id", "id")


def load_names(connection: Connection, field: str, guesses: Iterable[str], *, sample: int) -> set[str]:
    """Return the names in up to `sample` rows of each table, and the guesses that an index finds."""
    found: set[str | None] = set()
    guessed = [(name,) for name in guesses] if field in _INDEXED else []
    for table in _PLACES[field]:
        rows = _sample(table, field, sample).subquery()
        found.update(connection.scalars(select(rows).distinct()))
        given = given_rows(connection.dialect.name, **{field: Key})
        query = select(table.c[field]).join_from(given, table, same(table, given, field)).distinct()
        for chunk in chunks(guessed):
            found.update(connection.scalars(query, as_given(chunk)))
    return set(filter(None, found))


def load_names_in_use(connection: Connection, field: str, names: Collection[str]) -> set[str]:
    """Return those of a few names that some record still has, as it stands."""
    return {
        name
        for name in names
        if any(
            connection.scalar(select(table.c[field]).where(table.c[field] == name, _stands(table)).limit(1))
            for table in _PLACES[field]
        )
    }


def _sample(table: Table, field: str, rows: int) -> Select[*tuple[Any, ...]]:
    query = select(table.c[field]).limit(rows)
    return query.order_by(table.c.recorded_at.desc()) if table in (recommendations, pairs) else query


def _stands(table: Table) -> ColumnElement[bool]:
    if table is series:
        its = same(observations, series, "subject_id", "check_key")
        reading = select(observations.c.id).where(its, standing(Kind.OBSERVATIONS)).limit(1)
        return reading.scalar_subquery().is_not(None)
    return (
        true() if table is assignments else standing(Kind.PAIRS if table is pairs else Kind.RECOMMENDATIONS)
    )
