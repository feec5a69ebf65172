"""The receivers of events, and the outbox of messages that they have yet to accept."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
    RowMapping,
    Text,
    and_,
    delete,
    exists,
    func,
    literal,
    or_,
    select,
    true,
    update,
)

from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.events import Event, EventType, Receiver, Webhook
from advice_ledger.results import to_plain
from advice_ledger.store.db.dialects import as_given, given_rows, upsert
from advice_ledger.store.grades.snapshots import WITH_SETTINGS, with_settings
from advice_ledger.store.tables.base import Instant, Key, Stamp
from advice_ledger.store.tables.events import outbox, webhooks
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.text import show, suggest
from advice_ledger.values import canonical_json

_ITS_SNAPSHOT = and_(outbox.c.item_id == snapshots.c.decision_id, outbox.c.number == snapshots.c.number)


def add_webhook(connection: Connection, receiver: Receiver, stamp: Stamp) -> None:
    insert = upsert(connection.dialect.name, webhooks).on_conflict_do_nothing().returning(webhooks.c.name)
    row = receiver.to_dict() | {"events": ",".join(receiver.events)} | stamp._asdict()
    if connection.scalar(insert, row) is None:
        raise ConflictError(f"there is already a webhook named {show(receiver.name)}; remove it first")
    # A grade that raced the removal of an earlier one of this name may have left a message.
    connection.execute(delete(outbox).where(outbox.c.webhook == receiver.name))


def remove_webhook(connection: Connection, name: str) -> int:
    if not connection.execute(delete(webhooks).where(webhooks.c.name == name)).rowcount:
        names = connection.scalars(select(webhooks.c.name))
        raise NotFoundError(f"there is no webhook named {show(name)}{suggest(name, names)}")
    return connection.execute(delete(outbox).where(outbox.c.webhook == name)).rowcount


def load_receivers(connection: Connection, now: datetime) -> list[Receiver]:
    """Return those that are willing to hear from us now."""
    query = select(*webhooks.c["name", "url", "secret", "events"]).where(
        webhooks.c.disabled_at.is_(None),
        or_(webhooks.c.paused_until.is_(None), webhooks.c.paused_until <= now),
    )
    return [
        Receiver(**_fields(row)) for row in connection.execute(query.order_by(webhooks.c.name)).mappings()
    ]


def silence_webhook(connection: Connection, name: str, **columns: datetime) -> None:
    """Set its `paused_until` or its `disabled_at`."""
    connection.execute(update(webhooks).where(webhooks.c.name == name).values(**columns))


def load_webhooks(connection: Connection) -> list[Webhook]:
    its_own = outbox.c.webhook == webhooks.c.name
    errors = select(outbox.c.last_error).where(its_own, outbox.c.last_error.is_not(None))
    query = select(
        webhooks.c.name,
        webhooks.c.url,
        webhooks.c.disabled_at,
        webhooks.c.events,
        webhooks.c.recorded_at.label("created_at"),
        select(func.count()).where(its_own).scalar_subquery().label("pending"),
        errors.order_by(outbox.c.due_at.desc()).limit(1).scalar_subquery().label("last_error"),
    )
    return [Webhook(**_fields(row)) for row in connection.execute(query.order_by(webhooks.c.name)).mappings()]


def load_oldest_due(connection: Connection) -> dict[str, datetime]:
    """Return, for each webhook with a message, since when one has been due."""
    oldest = select(func.min(outbox.c.due_at)).where(outbox.c.webhook == webhooks.c.name).scalar_subquery()
    return {name: at for name, at in connection.execute(select(webhooks.c.name, oldest)) if at}


def _fields(row: RowMapping) -> dict[str, Any]:
    return {**row, "events": tuple(map(EventType, row["events"].split(",")))}


class Delivery(NamedTuple):
    """`attempts` counts those made before this one. `message` is plain JSON, with a type, timestamp and data."""

    webhook: str
    item_id: str
    number: int
    attempts: int
    message: dict[str, Any]
    report: str | None


def enqueue_verdict_changes(
    connection: Connection, changes: Sequence[tuple[str, int]], now: datetime
) -> None:
    """Called, in their transaction, with the (decision id, number) of new snapshots that change a verdict."""
    given = given_rows(connection.dialect.name, decision_id=Key, number=Integer)
    rows = select(webhooks.c.name, *given.c, literal(0), literal(now, Instant)).join_from(
        webhooks, given, true()
    )
    columns = ["webhook", "item_id", "number", "attempts", "due_at"]
    connection.execute(
        outbox.insert().from_select(columns, rows.where(_wants(EventType.VERDICT_CHANGED))), as_given(changes)
    )


def enqueue_event(connection: Connection, id: str, event: Event, now: datetime) -> None:
    _enqueue(connection, _wants(event.type), id, event, now, report=None)


def enqueue_report(
    connection: Connection, names: Sequence[str], id: str, event: Event, now: datetime, *, report: str
) -> None:
    """It replaces any that is still unsent, so that reports do not pile up for a receiver that is down."""
    known = connection.scalars(select(webhooks.c.name)).all()
    for name in names:
        if name not in known:
            raise NotFoundError(f"there is no webhook named {show(name)}{suggest(name, known)}")
    connection.execute(delete(outbox).where(outbox.c.webhook.in_(names), outbox.c.report.is_not(None)))
    named = webhooks.c.name.in_(names) & webhooks.c.disabled_at.is_(None)
    _enqueue(connection, named, id, event, now, report=report)


def _enqueue(
    connection: Connection, to: ColumnElement[bool], id: str, event: Event, now: datetime, report: str | None
) -> None:
    message = {"type": event.type, "timestamp": now, "data": {**event.data, "summary": event.summary}}
    row = {
        "webhook": webhooks.c.name,
        "item_id": literal(id, Text),
        "number": literal(0),
        "attempts": literal(0),
        "due_at": literal(now, Instant),
        "message": literal(canonical_json(to_plain(message)), Text),
        "report": literal(report, Text),
    }
    connection.execute(outbox.insert().from_select(list(row), select(*row.values()).where(to)))


def _wants(type: str) -> ColumnElement[bool]:
    # No type's name is part of another's.
    return webhooks.c.events.contains(str(type), autoescape=True) & webhooks.c.disabled_at.is_(None)


def erase_orphaned_deliveries(connection: Connection) -> None:
    """Delete the deliveries of snapshots that an erasure has just removed, and reports, which may list them."""
    orphaned = outbox.c.message.is_(None) & ~exists().where(_ITS_SNAPSHOT)
    connection.execute(delete(outbox).where(orphaned | outbox.c.report.is_not(None)))


def find_due(connection: Connection, webhook: str, now: datetime) -> Delivery | None:
    """Return the delivery that has waited longest."""
    query = (
        select(*outbox.c["item_id", "number", "attempts", "message", "report"])
        .where(outbox.c.webhook == webhook, outbox.c.due_at <= now)
        .where(outbox.c.message.is_not(None) | exists().where(_ITS_SNAPSHOT))
        .order_by(outbox.c.due_at, outbox.c.item_id, outbox.c.number)
    )
    if (row := connection.execute(query.limit(1)).first()) is None:
        return None
    message = json.loads(row.message) if row.message else _verdict_change(connection, row.item_id, row.number)
    return Delivery(webhook, row.item_id, row.number, row.attempts, message, row.report) if message else None


def _verdict_change(connection: Connection, decision_id: str, number: int) -> Any:
    query = WITH_SETTINGS.add_columns(snapshots.c.previous_verdict)
    its_own = snapshots.c.decision_id == decision_id, snapshots.c.number == number
    if (row := connection.execute(query.where(*its_own)).first()) is None:
        return None  # it was erased this moment
    saved, settings = with_settings(row)
    snapshot = saved.to_snapshot(settings)
    data = {"previous_verdict": row.previous_verdict, "snapshot": snapshot}
    return to_plain({"type": EventType.VERDICT_CHANGED, "timestamp": snapshot.graded_at, "data": data})


def claim_delivery(connection: Connection, delivery: Delivery, *, until: datetime) -> bool:
    """Keep other senders off it for a while. Return `False` if one of them was first."""
    unclaimed = update(outbox).where(_row_of(delivery), outbox.c.attempts == delivery.attempts)
    return connection.execute(unclaimed.values(attempts=delivery.attempts + 1, due_at=until)).rowcount == 1


def postpone_delivery(connection: Connection, delivery: Delivery, *, until: datetime, error: str) -> None:
    connection.execute(update(outbox).where(_row_of(delivery)).values(due_at=until, last_error=error))


def complete_delivery(connection: Connection, delivery: Delivery) -> None:
    connection.execute(delete(outbox).where(_row_of(delivery)))


def _row_of(delivery: Delivery) -> ColumnElement[bool]:
    row = outbox.c
    return and_(
        row.webhook == delivery.webhook, row.item_id == delivery.item_id, row.number == delivery.number
    )
