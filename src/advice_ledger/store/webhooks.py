"""The receivers of verdict changes, and the outbox of messages that they have yet to accept."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Integer,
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

from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.results import Result
from advice_ledger.store.db.dialects import as_given, given_rows, same, upsert
from advice_ledger.store.grades.snapshots import WITH_SETTINGS, with_settings
from advice_ledger.store.tables.base import Instant, Key, Stamp
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.store.tables.service import outbox, webhooks
from advice_ledger.text import show, suggest

_ITS_SNAPSHOT = same(outbox, snapshots, "decision_id", "number")


@dataclass(frozen=True, kw_only=True, slots=True)
class Receiver(Result):
    """A webhook, with the `secret` that signs its messages."""

    name: str
    url: str
    secret: str = field(repr=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Webhook(Result):
    """`pending` counts the messages not yet accepted, and `last_error` says why one of them was not.

    `disabled_at` is when its receiver answered 410 Gone. Nothing is queued or sent from then on.
    """

    name: str
    url: str
    created_at: datetime
    pending: int
    last_error: str | None
    disabled_at: datetime | None


def add_webhook(connection: Connection, receiver: Receiver, stamp: Stamp) -> None:
    insert = upsert(connection.dialect.name, webhooks).on_conflict_do_nothing().returning(webhooks.c.name)
    if connection.scalar(insert, receiver.to_dict() | stamp._asdict()) is None:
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
    query = select(webhooks.c.name, webhooks.c.url, webhooks.c.secret).where(
        webhooks.c.disabled_at.is_(None),
        or_(webhooks.c.paused_until.is_(None), webhooks.c.paused_until <= now),
    )
    return [Receiver(**row) for row in connection.execute(query.order_by(webhooks.c.name)).mappings()]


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
        webhooks.c.recorded_at.label("created_at"),
        select(func.count()).where(its_own).scalar_subquery().label("pending"),
        errors.order_by(outbox.c.due_at.desc()).limit(1).scalar_subquery().label("last_error"),
    )
    return [Webhook(**row) for row in connection.execute(query.order_by(webhooks.c.name)).mappings()]


class Delivery(NamedTuple):
    """`attempts` counts those made before this one."""

    webhook: str
    attempts: int
    previous_verdict: Verdict
    snapshot: Snapshot


def enqueue_verdict_changes(
    connection: Connection, changes: Sequence[tuple[str, int]], now: datetime
) -> None:
    """Called, in their transaction, with the (decision id, number) of new snapshots that change a verdict."""
    given = given_rows(connection.dialect.name, decision_id=Key, number=Integer)
    rows = select(webhooks.c.name, *given.c, literal(0), literal(now, Instant)).join_from(
        webhooks, given, true()
    )
    columns = ["webhook", "decision_id", "number", "attempts", "due_at"]
    connection.execute(
        outbox.insert().from_select(columns, rows.where(webhooks.c.disabled_at.is_(None))), as_given(changes)
    )


def erase_orphaned_deliveries(connection: Connection) -> None:
    """Delete the deliveries of snapshots that an erasure has just removed."""
    connection.execute(delete(outbox).where(~exists().where(_ITS_SNAPSHOT)))


def find_due(connection: Connection, webhook: str, now: datetime) -> Delivery | None:
    """Return the delivery that has waited longest."""
    query = (
        WITH_SETTINGS.add_columns(snapshots.c.previous_verdict, outbox.c.attempts)
        .join(outbox, _ITS_SNAPSHOT)
        .where(outbox.c.webhook == webhook, outbox.c.due_at <= now)
        .order_by(outbox.c.due_at, outbox.c.decision_id, outbox.c.number)
    )
    row = connection.execute(query.limit(1)).first()
    if row is None:
        return None
    saved, settings = with_settings(row)
    return Delivery(webhook, row.attempts, Verdict(row.previous_verdict), saved.to_snapshot(settings))


def claim_delivery(connection: Connection, delivery: Delivery, *, until: datetime) -> bool:
    """Keep other senders off it for a while. Return `False` if one of them was first."""
    unclaimed = update(outbox).where(_row_of(delivery), outbox.c.attempts == delivery.attempts)
    return connection.execute(unclaimed.values(attempts=delivery.attempts + 1, due_at=until)).rowcount == 1


def postpone_delivery(connection: Connection, delivery: Delivery, *, until: datetime, error: str) -> None:
    connection.execute(update(outbox).where(_row_of(delivery)).values(due_at=until, last_error=error))


def complete_delivery(connection: Connection, delivery: Delivery) -> None:
    connection.execute(delete(outbox).where(_row_of(delivery)))


def _row_of(delivery: Delivery) -> ColumnElement[bool]:
    row, snapshot = outbox.c, delivery.snapshot
    return and_(
        row.webhook == delivery.webhook,
        row.decision_id == snapshot.decision_id,
        row.number == snapshot.number,
    )
