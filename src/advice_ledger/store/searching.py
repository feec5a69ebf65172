"""Finding decisions by their names, through the search texts. It may offer too many, and never misses one."""

from collections.abc import Iterator
from functools import cache

from sqlalchemy import Connection, Executable, Integer, Text, bindparam, select

from advice_ledger.analysis.grading.filters import GradeFilter
from advice_ledger.store.sql import chunks, contains, leading, lower_as_keys
from advice_ledger.store.tables.search import search_texts
from advice_ledger.store.trigrams import texts_with_trigrams, trigram_query

_MOST_IDS_AT_ONCE = 100_000


def find_candidates(
    connection: Connection, wanted: GradeFilter, *, after: str, expected: int
) -> Iterator[list[str]]:
    """Yield in order, a few at first, the ids of decisions that may have the wanted names and status."""
    fragments = _fragments(wanted)
    column = _column_to_walk(wanted)
    key = getattr(wanted, column) if column else trigram_query(connection, fragments)
    statement = _finding(
        connection.dialect.name, connection.schema_for_object(search_texts), column, len(fragments)
    )
    parameters = {"key": key, **{f"fragment_{index}": each for index, each in enumerate(fragments)}}
    limit = 2 * expected
    while key is not None:
        ids = connection.scalars(statement, {**parameters, "after": after, "limit": limit}).all()
        yield from chunks(ids)
        if len(ids) < limit:
            return
        after, limit = ids[-1], min(8 * limit, _MOST_IDS_AT_ONCE)


def _fragments(wanted: GradeFilter) -> list[str]:
    """Return what the search text of every wanted decision contains."""
    names = [wanted.search] if wanted.search else []
    names += [f"|{name}|" for name in (wanted.check_key, wanted.source) if name is not None]
    status = [] if wanted.status is None else [f"{wanted.status.upper()}|"]
    return [lower_as_keys(name) for name in names] + status


def _column_to_walk(wanted: GradeFilter) -> str | None:
    """A lone check or source has an index in id order. The trigrams' matches must all be read and sorted."""
    given = [name for name in ("check_key", "source") if getattr(wanted, name) is not None]
    return given[0] if len(given) == 1 and not wanted.search else None


@cache
def _finding(dialect: str, schema: str | None, column: str | None, fragment_count: int) -> Executable:
    key = bindparam("key", type_=Text)
    if column is None:
        texts = texts_with_trigrams(dialect, schema, key).c
        query = select(texts.decision_id)
    else:
        texts = search_texts.c
        query = select(texts.decision_id).where(leading(texts[column], key)).order_by(texts[column])
    fragments = (bindparam(f"fragment_{index}", type_=Text) for index in range(fragment_count))
    return (
        query.where(texts.decision_id > bindparam("after"))
        .where(*(contains(dialect, texts.text, each) for each in fragments))
        .order_by(texts.decision_id)
        .limit(bindparam("limit", type_=Integer))
    )
