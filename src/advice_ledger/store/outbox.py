"""The webhook outbox: a row for each verdict change that a receiver has yet to accept."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Integer, and_, delete, exists, literal, select, true, update

from advice_ledger.analysis.grading.rule import Verdict
from advice_ledger.analysis.grading.snapshot import Snapshot
from advice_ledger.store.snapshots import WITH_SETTINGS, with_settings
from advice_ledger.store.sql import as_given, given_rows, same
from advice_ledger.store.tables.base import Instant, Key
from advice_ledger.store.tables.grades import snapshots
from advice_ledger.store.tables.service import outbox, webhooks

_ITS_SNAPSHOT = same(outbox, snapshots, "decision_id", "number")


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
    connection.execute(outbox.insert().from_select(columns, rows), as_given(changes))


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


def claim(connection: Connection, delivery: Delivery, *, until: datetime) -> bool:
    """Keep other senders off it for a while. Return `False` if one of them was first."""
    unclaimed = update(outbox).where(_row_of(delivery), outbox.c.attempts == delivery.attempts)
    return connection.execute(unclaimed.values(attempts=delivery.attempts + 1, due_at=until)).rowcount == 1


def postpone(connection: Connection, delivery: Delivery, *, until: datetime, error: str) -> None:
    connection.execute(update(outbox).where(_row_of(delivery)).values(due_at=until, last_error=error))


def complete(connection: Connection, delivery: Delivery) -> None:
    connection.execute(delete(outbox).where(_row_of(delivery)))


def _row_of(delivery: Delivery) -> ColumnElement[bool]:
    row, snapshot = outbox.c, delivery.snapshot
    return and_(
        row.webhook == delivery.webhook,
        row.decision_id == snapshot.decision_id,
        row.number == snapshot.number,
    )
