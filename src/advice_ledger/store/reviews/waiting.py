"""What waits for a person, in the order in which it is offered."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, Select, case, func, literal, literal_column, select, tuple_

from advice_ledger.records import Kind
from advice_ledger.store.reviews.events import ItemKind
from advice_ledger.store.rows import Row, retraction_of
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import decisions, pairs, recommendation_heads
from advice_ledger.store.tables.reviews import AUDITS, HOLDS, OTHER_PAIRS, waiting_pairs

_WAITING: dict[ItemKind, Select[str]] = {
    ItemKind.PAIR: select(waiting_pairs.c.id).order_by(waiting_pairs.c.lane, waiting_pairs.c.id),
    # Spelt as in its partial index. A bound value would keep SQLite from using that.
    ItemKind.RECOMMENDATION: select(recommendation_heads.c.id)
    .where(recommendation_heads.c.state == literal_column("'open'"))
    .order_by(recommendation_heads.c.id),
}


def load_ids(connection: Connection, kind: ItemKind, *, after: str | None, limit: int) -> list[str]:
    query = _WAITING[kind].limit(limit)
    if after is not None:
        query = query.where(_comes_after(connection, kind, after))
    return list(connection.scalars(query))


def _comes_after(connection: Connection, kind: ItemKind, id: str) -> ColumnElement[bool]:
    if kind is ItemKind.RECOMMENDATION:
        return recommendation_heads.c.id > id
    # From the facts, since the pair may have left the queue. If it was erased, repeat items rather than skip any.
    ruled = select(case((rulings.c.outcome == "hold", HOLDS), else_=AUDITS)).where(rulings.c.id == id)
    stored = select(literal(OTHER_PAIRS)).where(pairs.c.id == id).limit(1)
    lane = connection.scalar(select(func.coalesce(ruled.scalar_subquery(), stored.scalar_subquery(), HOLDS)))
    return tuple_(waiting_pairs.c.lane, waiting_pairs.c.id) > tuple_(literal(lane), literal(id))


def count(connection: Connection, kind: ItemKind, *, up_to: int) -> int:
    counted = select(func.count()).select_from(_WAITING[kind].limit(up_to).subquery())
    return connection.execute(counted).scalar_one()


def load_decision_rows(connection: Connection, recommendation_ids: Collection[str]) -> dict[str, list[Row]]:
    """Return every revision of the decisions on each recommendation, with its retraction's `reason`."""
    retracted, joined = retraction_of(Kind.DECISIONS, decisions)
    query = (
        select(decisions, select(retracted.c.reason).where(joined).scalar_subquery().label("reason"))
        .where(decisions.c.recommendation_id.in_(recommendation_ids))
        .order_by(decisions.c.decided_at, decisions.c.id, decisions.c.revision)
    )
    found: dict[str, list[Row]] = defaultdict(list)
    for row in connection.execute(query):
        found[row.recommendation_id].append(row._asdict())
    return found
