"""The review queue: what waits for a person, and what people have said."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Literal

from sqlalchemy import (
    ColumnElement,
    Connection,
    RowMapping,
    Select,
    case,
    exists,
    func,
    literal,
    literal_column,
    or_,
    select,
    tuple_,
)

from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.db.dialects import same
from advice_ledger.store.effect.trials import is_withheld
from advice_ledger.store.records.rows import Row, retraction_of
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.records import decisions, pairs, recommendation_heads
from advice_ledger.store.tables.reviews import AUDITS, HOLDS, OTHER_PAIRS, reviews, waiting_pairs
from advice_ledger.store.tables.samples import draws
from advice_ledger.text import show

_QUEUED = draws.c.position.is_not(None)
_undo = reviews.alias("undo")
_UNDONE = select(_undo.c.id).where(same(_undo, reviews, "kind", "item_id"), _undo.c.undoes == reviews.c.id)
_SELECT = select(reviews, _UNDONE.limit(1).scalar_subquery().is_not(None).label("undone"))


class ItemKind(StrEnum):
    """In the queue's order: a held action is more urgent than advice."""

    PAIR = "pair"
    RECOMMENDATION = "recommendation"

    @property
    def records(self) -> Kind:
        return Kind(f"{self}s")


ItemKindLike = ItemKind | Literal["pair", "recommendation"]


class Action(StrEnum):
    ADOPT = "adopt"
    DISMISS = "dismiss"
    AFFIRM = "affirm"
    OVERRIDE = "override"
    COULD_NOT_CONFIRM = "could_not_confirm"
    OUTCOME = "outcome"
    NOTE = "note"
    UNDO = "undo"


ActionLike = (
    Action | Literal["adopt", "dismiss", "affirm", "override", "could_not_confirm", "outcome", "note", "undo"]
)


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewEvent(Result):
    """One review. `revision` is the item's as the reviewer read it, and `value` a judgment or an outcome."""

    id: str
    kind: ItemKind
    item_id: str
    revision: int
    action: Action
    value: str | None
    note: str | None
    undoes: str | None
    undone: bool
    recorded_at: datetime
    recorded_by: str | None
    _pair_revision: int | None = field(default=None, repr=False)


def insert_event(connection: Connection, event: ReviewEvent) -> None:
    row = event.to_dict() | {"recorded_at": event.recorded_at, "pair_revision": event._pair_revision}
    connection.execute(reviews.insert(), {column.name: row[column.name] for column in reviews.c})


def require_event(connection: Connection, event_id: str) -> ReviewEvent:
    if (row := connection.execute(_SELECT.where(reviews.c.id == event_id)).first()) is None:
        raise NotFoundError(f"there is no review {show(event_id)}")
    return _to_event(row._mapping)


def load_events_by_item(
    connection: Connection, kind: ItemKind, ids: Collection[str]
) -> dict[str, list[ReviewEvent]]:
    """Return each item's events, oldest first."""
    query = _SELECT.where(reviews.c.kind == kind.value, reviews.c.item_id.in_(ids))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(reviews.c.item_id, reviews.c.revision)):
        found[row.item_id].append(_to_event(row._mapping))
    return found


def load_recent_events(
    connection: Connection, *, reviewer: str | None, after: str | None, limit: int
) -> list[ReviewEvent]:
    query = _SELECT.order_by(reviews.c.id.desc()).limit(limit)
    if reviewer is not None:
        query = query.where(reviews.c.recorded_by == reviewer)
    if after is not None:
        query = query.where(reviews.c.id < after)
    return [_to_event(row._mapping) for row in connection.execute(query)]


def _to_event(row: RowMapping) -> ReviewEvent:
    cells = {each.name: row[each.name.lstrip("_")] for each in fields(ReviewEvent)}
    cells |= {"kind": ItemKind(row["kind"]), "action": Action(row["action"])}
    return ReviewEvent(**cells)


_WAITING: dict[ItemKind, Select[str]] = {
    ItemKind.PAIR: select(waiting_pairs.c.id).order_by(waiting_pairs.c.lane, waiting_pairs.c.id),
    # Spelt as in its partial index. A bound value would keep SQLite from using that.
    ItemKind.RECOMMENDATION: select(recommendation_heads.c.id)
    .where(recommendation_heads.c.state == literal_column("'open'"), ~is_withheld())
    .order_by(recommendation_heads.c.id),
}


def load_waiting_ids(connection: Connection, kind: ItemKind, *, after: str | None, limit: int) -> list[str]:
    query = _WAITING[kind]
    drawn: list[str] = []
    if kind is ItemKind.PAIR:
        query = query.where(~exists().where(draws.c.pair_id == waiting_pairs.c.id, _QUEUED))
        place = (
            connection.execute(select(draws).where(draws.c.pair_id == after, _QUEUED)).first()
            if after
            else None
        )
        if after is None or place is not None:
            drawn, after = (
                _load_drawn_ids(connection, (place.sample, place.position) if place else None, limit),
                None,
            )
    if after is not None:
        query = query.where(_comes_after(connection, kind, after))
    return [*drawn, *connection.scalars(query.limit(limit - len(drawn)))]


def _load_drawn_ids(connection: Connection, after: tuple[int, int] | None, limit: int) -> list[str]:
    """Return the drawn pairs that wait: the newest sample first, and each in the order of its draw."""
    query = select(draws.c.pair_id).where(_QUEUED, exists().where(waiting_pairs.c.id == draws.c.pair_id))
    if after is not None:
        sample, position = after
        query = query.where(
            draws.c.sample <= sample, or_(draws.c.sample < sample, draws.c.position > position)
        )
    return list(connection.scalars(query.order_by(draws.c.sample.desc(), draws.c.position).limit(limit)))


def _comes_after(connection: Connection, kind: ItemKind, id: str) -> ColumnElement[bool]:
    if kind is ItemKind.RECOMMENDATION:
        return recommendation_heads.c.id > id
    # From the facts, since the pair may have left the queue. If it was erased, repeat items rather than skip any.
    ruled = select(case((rulings.c.outcome == "hold", HOLDS), else_=AUDITS)).where(rulings.c.id == id)
    stored = select(literal(OTHER_PAIRS)).where(pairs.c.id == id).limit(1)
    lane = connection.scalar(select(func.coalesce(ruled.scalar_subquery(), stored.scalar_subquery(), HOLDS)))
    return tuple_(waiting_pairs.c.lane, waiting_pairs.c.id) > tuple_(literal(lane), literal(id))


def count_waiting(connection: Connection, kind: ItemKind, *, up_to: int) -> int:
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
