"""Finding decisions by their names, through the search texts. It may offer too many, and never misses one."""

from collections.abc import Iterator, Sequence
from functools import cache

from sqlalchemy import ColumnElement, Connection, Executable, Integer, Text, bindparam, exists, func, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.store.sql import chunks, contains, leading, lower_as_keys, same
from advice_ledger.store.tables.grades import heads
from advice_ledger.store.tables.search import SEARCHED_NAMES, SEPARATOR, search_texts
from advice_ledger.store.trigrams import texts_with_trigrams, trigram_query

_MOST_IDS_AT_ONCE = 100_000
_TRIGRAMS = "trigrams"


def find_candidates(
    connection: Connection, wanted: GradeFilter, to_look_up: Sequence[str], *, after: str, expected: int
) -> Iterator[list[str]]:
    """Yield in order, a few at first, the ids of decisions that may have the wanted names and status.

    `to_look_up` names the filters that an index is asked about. The others are checked on what it finds.
    """
    fragments = _fragments(wanted)
    index, key = _choose_index(connection, wanted, {name: fragments[name] for name in to_look_up})
    statement = _finding(
        connection.dialect.name, connection.schema_for_object(search_texts), index, tuple(fragments)
    )
    parameters = {"key": key, **{f"{name}_fragment": each for name, each in fragments.items()}}
    limit = 2 * expected
    while True:
        ids = connection.scalars(statement, {**parameters, "after": after, "limit": limit}).all()
        yield from chunks(ids)
        if len(ids) < limit:
            return
        after, limit = ids[-1], min(4 * limit, _MOST_IDS_AT_ONCE)


def is_searchable() -> ColumnElement[bool]:
    """Return the condition that a head has the search text that its triggers should have given it."""
    text: ColumnElement[str] = func.upper(heads.c.status, type_=Text)
    for name in SEARCHED_NAMES:
        text += SEPARATOR + func.lower(func.coalesce(heads.c[name], ""), type_=Text)
    return exists().where(
        same(search_texts, heads, "decision_id", "check_key"),
        search_texts.c.source.is_not_distinct_from(heads.c.source),
        search_texts.c.text == text + 2 * SEPARATOR,
    )


def _fragments(wanted: GradeFilter) -> dict[str, str]:
    """Return, for each filter, what the search text of a decision that meets it contains."""
    fragments = {
        name: SEPARATOR + lower_as_keys(value) + SEPARATOR
        for name in ("check_key", "source")
        if (value := getattr(wanted, name)) is not None
    }
    if wanted.search:
        fragments["search"] = lower_as_keys(wanted.search)
    if wanted.status is not None:
        fragments["status"] = wanted.status.upper()
    return fragments


def _choose_index(
    connection: Connection, wanted: GradeFilter, fragments: dict[str, str]
) -> tuple[str | None, str | None]:
    """Return the index to ask, if any would help, and what to ask it."""
    for column in ("check_key", "source"):
        # Their own indexes are in id order, while the trigrams' matches must all be read and sorted.
        if fragments.keys() == {column}:
            return column, getattr(wanted, column)
    query = trigram_query(connection, fragments.values())
    return (_TRIGRAMS, query) if query else (None, None)


@cache
def _finding(dialect: str, schema: str | None, index: str | None, filters: tuple[str, ...]) -> Executable:
    key = bindparam("key", type_=Text)
    texts = (texts_with_trigrams(dialect, schema, key) if index == _TRIGRAMS else search_texts).c
    query = select(texts.decision_id)
    if index is not None and index != _TRIGRAMS:
        query = query.where(leading(texts[index], key)).order_by(texts[index])
    fragments = (bindparam(f"{name}_fragment", type_=Text) for name in filters)
    return (
        query.where(texts.decision_id > bindparam("after"))
        .where(*(contains(dialect, texts.text, each) for each in fragments))
        .order_by(texts.decision_id)
        .limit(bindparam("limit", type_=Integer))
    )
