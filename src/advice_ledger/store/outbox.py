"""The webhook outbox."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection


def enqueue_verdict_changes(
    connection: Connection, snapshots: Sequence[tuple[str, int]], now: datetime
) -> None:
    """Called, in their transaction, with the (decision id, number) of new snapshots that change a verdict."""


def erase_orphaned_deliveries(connection: Connection) -> None:
    """Delete the deliveries of snapshots that an erasure has just removed."""
