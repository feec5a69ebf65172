"""Stored rows without ids that a file seems to have edited. An edit gives such a row another id."""

from typing import Any

from sqlalchemy import ColumnElement, Select, and_, except_, select

from advice_ledger.records import Kind
from advice_ledger.store.bulk.staged import StagedRows
from advice_ledger.store.db.dialects import fenced, same
from advice_ledger.store.records.rows import standing
from advice_ledger.store.records.twins import MADE_FROM_CONTENT

# What still tells such a row from the others.
IDENTITY = {
    Kind.OBSERVATIONS: ("subject_id", "check_key", "observed_at"),
    Kind.DECISIONS: ("recommendation_id", "decided_at"),
}


def may_have_lookalikes(rows: StagedRows) -> bool:
    return rows.kind in IDENTITY and rows.connection.scalar(select(rows.target.c.id).limit(1)) is not None


def select_lookalikes(rows: StagedRows, chosen: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """Select the keys of standing rows that have a chosen row's identity, and are not staged themselves."""
    identity = IDENTITY[rows.kind]
    unnamed = and_(chosen, rows.table.c.id.like(MADE_FROM_CONTENT))
    places = fenced(select(*rows.table.c[identity]).where(unnamed).distinct()).subquery("places")
    alike = (
        select(*rows.target.c[rows.key])
        .join_from(places, rows.target, same(rows.target, places, *identity))
        .where(rows.target.c.id.like(MADE_FROM_CONTENT), standing(rows.kind))
    )
    staged = select(*rows.table.c[rows.key])
    return select(except_(select(fenced(alike).subquery("alike")), staged).subquery("lookalikes"))
