"""Who has which item open. No desk ever waits for another's row: an item that is being taken is passed over."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, exists, select, tuple_

from advice_ledger.store.db.dialects import take_lock, try_lock, upsert
from advice_ledger.store.review_order import LANE_OF_RULING
from advice_ledger.store.reviews import ItemKey, ItemKind
from advice_ledger.store.tables.gate import rulings
from advice_ledger.store.tables.reviews import HOLDS, leases


class Desk(NamedTuple):
    """Where a reviewer sits. People who share a name, or have none, differ by `name`."""

    reviewer: str
    name: str


def is_open_elsewhere(kind: ItemKind, id: ColumnElement[str], desk: Desk, now: datetime) -> Any:
    its_lease = exists().where(leases.c.kind == kind.value, leases.c.item_id == id)
    return its_lease.where(leases.c.expires_at > now, ~_at(desk))


def last_leased_a_hold(connection: Connection, desk: Desk) -> bool:
    query = select(LANE_OF_RULING).join_from(leases, rulings, rulings.c.id == leases.c.item_id)
    latest = query.where(~_at(desk)).order_by(leases.c.expires_at.desc()).limit(1)
    return bool(connection.scalar(latest) == HOLDS)


def sit_at(connection: Connection, desk: Desk, now: datetime) -> ItemKey | None:
    """Make one desk's requests take turns, or it could get two items. Return what it has open."""
    _take_turn(connection, desk)
    _delete_unlocked(connection, leases.c.expires_at <= now)
    row = connection.execute(select(leases).where(_at(desk), leases.c.expires_at > now)).first()
    return None if row is None else (ItemKind(row.kind), row.item_id)


def take_lease(connection: Connection, desk: Desk, item: ItemKey, until: datetime) -> bool:
    """After `sit_at`, give up the desk's item for this one. Return `False` if another desk has it."""
    _delete_unlocked(connection, _at(desk), ~_of(item))
    # In place, since a desk that only tries the item would keep this one from taking it again.
    if connection.execute(
        leases.update().where(_unlocked(_at(desk), _of(item))), {"expires_at": until}
    ).rowcount:
        return True
    # An insert would wait for a row that another transaction is adding or deleting.
    if not try_lock(connection, f"review item {':'.join(item)}") or connection.scalar(
        select(exists().where(_of(item)))
    ):
        return False
    row = dict(zip(leases.c.keys(), (item[0].value, item[1], *desk, until), strict=True))
    taking = upsert(connection.dialect.name, leases).on_conflict_do_nothing().returning(leases.c.item_id)
    return connection.scalar(taking, row) is not None


def end_lease(connection: Connection, item: ItemKey) -> None:
    _delete_unlocked(connection, _of(item))


def leave_desk(connection: Connection, desk: Desk, item: ItemKey | None = None) -> bool:
    """Give back `item`, or whatever is open. A renewal locks the row, so one under way must finish first."""
    _take_turn(connection, desk)
    return _delete_unlocked(connection, _at(desk), *([] if item is None else [_of(item)]))


def load_leaseholders(
    connection: Connection, kind: ItemKind, ids: Collection[str], now: datetime
) -> dict[str, str]:
    query = select(leases).where(leases.c.kind == kind.value, leases.c.item_id.in_(ids))
    rows = connection.execute(query.where(leases.c.expires_at > now))
    return {row.item_id: row.reviewer or row.desk for row in rows}


def _take_turn(connection: Connection, desk: Desk) -> None:
    take_lock(connection, f"review desk {desk!r}")


def _at(desk: Desk) -> ColumnElement[bool]:
    return and_(leases.c.reviewer == desk.reviewer, leases.c.desk == desk.name)


def _of(item: ItemKey) -> ColumnElement[bool]:
    return and_(leases.c.kind == item[0].value, leases.c.item_id == item[1])


def _delete_unlocked(connection: Connection, *where: ColumnElement[bool]) -> bool:
    return connection.execute(leases.delete().where(_unlocked(*where))).rowcount > 0


def _unlocked(*where: ColumnElement[bool]) -> ColumnElement[bool]:
    """A lease that is locked is being renewed or deleted by someone else."""
    key = leases.c["kind", "item_id"]
    return tuple_(*key).in_(select(*key).where(*where).with_for_update(skip_locked=True).correlate(None))
