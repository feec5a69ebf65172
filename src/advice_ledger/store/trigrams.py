"""The index of the search texts' trigrams: GIN on PostgreSQL, and FTS5 on SQLite."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, Function, Subquery, Text, cast, select
from sqlalchemy.dialects.postgresql import TSQUERY

from advice_ledger.store.sql import POSTGRESQL, fenced, on_postgresql, unseen
from advice_ledger.store.tables.search import search_texts, trigram_index, trigram_vocabulary

_Text = TypeVar("_Text", str, bytes)

# FTS5 reads these two noncharacters as the replacement character.
_AS_FTS5_READS = str.maketrans("\ufffe\uffff", "\ufffd\ufffd")
# FTS5 takes time for each choice at each match, so with many it is quicker to read every text.
_MOST_CHOICES = 64
_FTS5_COMMAND = trigram_index.c[trigram_index.name]


def trigram_query(connection: Connection, fragments: Iterable[str]) -> str:
    """Return a query that any text with all the fragments matches. It is empty if it would rule nothing out."""
    if on_postgresql(connection):
        # As `ledger_trigrams` writes them: of bytes, and in hexadecimal, which needs no quoting.
        lexemes = (each for fragment in fragments for each in _covering(fragment.encode()))
        return " & ".join(each.hex() if len(each) == 3 else f"{each.hex()}:*" for each in lexemes)
    terms = (each for fragment in fragments for each in _covering(fragment.translate(_AS_FTS5_READS)))
    choices = ([each] if len(each) == 3 else _starting_with(connection, each) for each in terms)
    return " AND ".join(
        f"({' OR '.join(map(_quoted, each))})" for each in choices if len(each) <= _MOST_CHOICES
    )


def texts_with_trigrams(dialect: str, schema: str | None, query: ColumnElement[str]) -> Subquery:
    texts = select(search_texts.c.decision_id, search_texts.c.text)
    if dialect != POSTGRESQL:
        return texts.where(
            search_texts.c.entry == trigram_index.c.rowid, _FTS5_COMMAND.match(query)
        ).subquery()
    within = () if schema is None else (schema,)
    trigrams = Function("ledger_trigrams", search_texts.c.text, packagenames=within, type_=Text)
    # A planner that saw the query, or a limit, might skip the index and work out every text's trigrams again.
    return fenced(texts.where(trigrams.bool_op("@@")(unseen(cast(query, TSQUERY))))).subquery()


def drop_deleted_trigrams(connection: Connection) -> None:
    """FTS5 only marks a row as deleted, and keeps its trigrams until it next merges its segments."""
    if not on_postgresql(connection):
        connection.execute(trigram_index.insert().values({_FTS5_COMMAND: "optimize"}))


def _covering(fragment: _Text) -> list[_Text]:
    """Return few trigrams, since each costs a pass. A short fragment is only the start of one."""
    return [fragment[start : start + 3] for start in range(0, len(fragment) - 3, 3)] + [fragment[-3:]]


def _starting_with(connection: Connection, start: str) -> Sequence[str]:
    term, last = trigram_vocabulary.c.term, start.ljust(3, "\U0010ffff")
    found = connection.scalars(select(term).where(term.between(start, last)).limit(_MOST_CHOICES + 1)).all()
    return found or [last]  # which no text has


def _quoted(trigram: str) -> str:
    return '"' + trigram.replace('"', '""') + '"'
