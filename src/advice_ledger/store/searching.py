"""Finding decisions by their names, through the search texts. It may offer too many, and never misses one."""

from collections.abc import Iterator, Sequence
from functools import cache

from sqlalchemy import Connection, Executable, Integer, Text, bindparam, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.store.sql import chunks, contains, leading, lower_as_keys
from advice_ledger.store.tables.search import search_texts
from advice_ledger.store.trigrams import texts_with_trigrams, trigram_query

_MOST_IDS_AT_ONCE = 100_000


def find_candidates(
    connection: Connection, wanted: GradeFilter, to_look_up: Sequence[str], *, after: str, expected: int
) -> Iterator[list[str]]:
    """Yield in order, a few at first, the ids of decisions that may have the wanted names and status.

    `to_look_up` names the filters that an index is asked about. The others are checked on what it finds.
    """
    fragments = _fragments(wanted)
    # A check or a source has an index in id order, while the trigrams' matches must all be read and sorted.
    column = to_look_up[0] if list(to_look_up) in (["check_key"], ["source"]) else None
    key = (
        getattr(wanted, column)
        if column
        else trigram_query(connection, [fragments[each] for each in to_look_up])
    )
    statement = _finding(
        connection.dialect.name, connection.schema_for_object(search_texts), column, tuple(fragments)
    )
    parameters = {"key": key, **{f"{name}_fragment": each for name, each in fragments.items()}}
    limit = 2 * expected
    while key is not None:
        ids = connection.scalars(statement, {**parameters, "after": after, "limit": limit}).all()
        yield from chunks(ids)
        if len(ids) < limit:
            return
        after, limit = ids[-1], min(4 * limit, _MOST_IDS_AT_ONCE)


def _fragments(wanted: GradeFilter) -> dict[str, str]:
    """Return, for each filter, what the search text of a decision that meets it contains."""
    fragments = {
        name: f"|{lower_as_keys(value)}|"
        for name in ("check_key", "source")
        if (value := getattr(wanted, name)) is not None
    }
    if wanted.search:
        fragments["search"] = lower_as_keys(wanted.search)
    if wanted.status is not None:
        fragments["status"] = f"{wanted.status.upper()}|"
    return fragments


@cache
def _finding(dialect: str, schema: str | None, column: str | None, filters: tuple[str, ...]) -> Executable:
    key = bindparam("key", type_=Text)
    if column is None:
        texts = texts_with_trigrams(dialect, schema, key).c
        query = select(texts.decision_id)
    else:
        texts = search_texts.c
        query = select(texts.decision_id).where(leading(texts[column], key)).order_by(texts[column])
    fragments = (bindparam(f"{name}_fragment", type_=Text) for name in filters)
    return (
        query.where(texts.decision_id > bindparam("after"))
        .where(*(contains(dialect, texts.text, each) for each in fragments))
        .order_by(texts.decision_id)
        .limit(bindparam("limit", type_=Integer))
    )
