"""Counts over the whole ledger, for whoever monitors it."""

from datetime import datetime

from sqlalchemy import Connection, func, select

from advice_ledger.store.db.dialects import same
from advice_ledger.store.review_queue import select_waiting
from advice_ledger.store.reviews import ItemKind
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import RECORD_TABLES

_LATEST_RULINGS = 10_000


def count_rulings(connection: Connection) -> dict[tuple[str, str], int]:
    """Return them by policy and outcome."""
    key = rulings.c["policy", "outcome"]
    return {(row[0], row[1]): row[2] for row in connection.execute(select(*key, func.count()).group_by(*key))}


def has_asked(connection: Connection, policy: str, source: str | None, since: datetime) -> bool:
    """Say whether one of a policy's latest rulings is that recent, and on a call of this source or, with none, any."""
    its_own = select(*rulings.c["source", "recorded_at"]).filter_by(policy=policy)
    latest = its_own.order_by(rulings.c.id.desc()).limit(_LATEST_RULINGS).subquery()
    query = select(latest).where(latest.c.recorded_at >= since)
    return bool(connection.scalar(select((query.filter_by(source=source) if source else query).exists())))


def measure_queue(connection: Connection, kind: ItemKind) -> tuple[int, datetime | None]:
    """Return how many items wait, and when the oldest was logged."""
    waiting, table = select_waiting(connection, kind).subquery(), RECORD_TABLES[kind.records]
    logged = select(table.c.recorded_at).where(same(table, waiting, "id"), table.c.revision == 1)
    query = select(func.count(), func.min(logged.scalar_subquery())).select_from(waiting)
    size, oldest = connection.execute(query).one()
    return size, oldest
