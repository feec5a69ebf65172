"""What waits for a person. The queue is a question put to the facts, so nothing can be in it twice."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import Connection, Select, func, literal_column, select

from advice_ledger.records import Kind
from advice_ledger.store.reviews.events import ItemKind
from advice_ledger.store.rows import Row, retraction_of, standing
from advice_ledger.store.tables.records import UNJUDGED, decisions, pairs, recommendation_heads

# Each spells its condition as its partial index does. A bound value would keep SQLite from using that.
_WAITING: dict[ItemKind, Select[str]] = {
    ItemKind.PAIR: select(pairs.c.id).where(UNJUDGED, standing(Kind.PAIRS)).order_by(pairs.c.id),
    ItemKind.RECOMMENDATION: select(recommendation_heads.c.id)
    .where(recommendation_heads.c.state == literal_column("'open'"))
    .order_by(recommendation_heads.c.id),
}


def load_ids(connection: Connection, kind: ItemKind, *, after: str | None, limit: int) -> list[str]:
    query = _WAITING[kind].limit(limit)
    if after is not None:
        query = query.where(query.selected_columns.id > after)
    return list(connection.scalars(query))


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
