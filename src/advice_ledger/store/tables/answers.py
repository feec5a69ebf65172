"""Saved answers: their history, each check's newest figures, and the last count in full."""

from typing import Any

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text, false

from advice_ledger.store.tables.base import FACTS, Instant, Key, metadata


def _answer_columns() -> list[Column[Any]]:
    return [
        Column("counted_at", Instant, nullable=False),
        Column("changed_at", Instant, nullable=False),
        Column("finding", Text, nullable=False),
        Column("previous_finding", Text),
        Column("action", Text, nullable=False),
        Column("known_from", Text, nullable=False),
        Column("measure", Text, nullable=False),
        Column("unit", Text),
        *(
            Column(name, Double)
            for name in ("effect", "effect_low", "effect_high", "net", "net_low", "net_high")
        ),
        Column("currency", Text),
        Column("effect_in_words", Text, nullable=False),
        Column("net_in_words", Text, nullable=False),
        Column("summary", Text, nullable=False),
        Column("in_doubt", Boolean, nullable=False, server_default=false()),
    ]


answers = Table(
    "ledger_answers",
    metadata,
    Column("check_key", Key, primary_key=True),  # empty for advice with no check
    Column("number", Integer, primary_key=True),
    *_answer_columns(),
    info=FACTS,
)

# Bookkeeping: a row for each check that has an answer now. Its figures may be newer than its snapshot's.
answer_heads = Table(
    "ledger_answer_heads",
    metadata,
    Column("check_key", Key, primary_key=True),
    Column("number", Integer, nullable=False),
    *_answer_columns(),
)

# Bookkeeping: at most one row, with what the overview shows. It can name subjects, so an erasure deletes it.
last_count = Table(
    "ledger_last_count",
    metadata,
    Column("id", Key, primary_key=True),
    Column("inputs", Text, nullable=False),  # the marks of what was counted
    Column("as_of", Instant, nullable=False),  # when that was last seen to be all that there is
    Column("ripens_at", Instant),  # when it must be counted again, though nothing is written
    Column("contents", Text, nullable=False),
    info={"exported": False},
)
