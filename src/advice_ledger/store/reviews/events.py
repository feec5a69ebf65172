"""Review events: what a person said about an item, and when."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, exists, select

from advice_ledger.errors import NotFoundError
from advice_ledger.records import Kind
from advice_ledger.results import Result
from advice_ledger.store.deleting import delete_where
from advice_ledger.store.sql import same
from advice_ledger.store.tables.records import RECORD_TABLES, pairs
from advice_ledger.store.tables.reviews import reviews, waiting_pairs
from advice_ledger.text import show


class ItemKind(StrEnum):
    """In the queue's order: a held action is more urgent than advice."""

    PAIR = "pair"
    RECOMMENDATION = "recommendation"

    @property
    def records(self) -> Kind:
        return Kind(f"{self}s")


class Action(StrEnum):
    ADOPT = "adopt"
    DISMISS = "dismiss"
    AFFIRM = "affirm"
    OVERRIDE = "override"
    COULD_NOT_CONFIRM = "could_not_confirm"
    OUTCOME = "outcome"
    NOTE = "note"
    UNDO = "undo"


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


_undo = reviews.alias("undo")
_UNDONE = select(_undo.c.id).where(same(_undo, reviews, "kind", "item_id"), _undo.c.undoes == reviews.c.id)
_SELECT = select(reviews, _UNDONE.limit(1).scalar_subquery().is_not(None).label("undone"))


def insert_event(connection: Connection, event: ReviewEvent) -> None:
    row = event.to_dict() | {"recorded_at": event.recorded_at, "pair_revision": event._pair_revision}
    connection.execute(reviews.insert(), {column.name: row[column.name] for column in reviews.c})


def require_event(connection: Connection, event_id: str) -> ReviewEvent:
    if (row := connection.execute(_SELECT.where(reviews.c.id == event_id)).first()) is None:
        raise NotFoundError(f"there is no review {show(event_id)}")
    return _to_event(row)


def load_by_item(
    connection: Connection, kind: ItemKind, ids: Collection[str]
) -> dict[str, list[ReviewEvent]]:
    """Return each item's events, oldest first."""
    query = _SELECT.where(reviews.c.kind == kind.value, reviews.c.item_id.in_(ids))
    found = defaultdict(list)
    for row in connection.execute(query.order_by(reviews.c.item_id, reviews.c.revision)):
        found[row.item_id].append(_to_event(row))
    return found


def load_recent(
    connection: Connection, *, reviewer: str | None, after: str | None, limit: int
) -> list[ReviewEvent]:
    query = _SELECT.order_by(reviews.c.id.desc()).limit(limit)
    if reviewer is not None:
        query = query.where(reviews.c.recorded_by == reviewer)
    if after is not None:
        query = query.where(reviews.c.id < after)
    return [_to_event(row) for row in connection.execute(query)]


def erase_orphaned_reviews(connection: Connection) -> dict[str, int]:
    """Delete the events and queue entries of items that an erasure has just removed, under its permit."""
    delete_where(connection, waiting_pairs, ~exists().where(pairs.c.id == waiting_pairs.c.id))
    erased = 0
    for kind in ItemKind:
        its_item = exists().where(RECORD_TABLES[kind.records].c.id == reviews.c.item_id)
        erased += delete_where(connection, reviews, reviews.c.kind == kind.value, ~its_item)
    return {"reviews": erased}


def _to_event(row: Row[Any]) -> ReviewEvent:
    cells = {each.name: row._mapping[each.name.lstrip("_")] for each in fields(ReviewEvent)}
    cells |= {"kind": ItemKind(row.kind), "action": Action(row.action)}
    return ReviewEvent(**cells)
