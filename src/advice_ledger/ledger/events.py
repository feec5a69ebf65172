"""Telling of an event: in the log, and through the webhooks that asked for it."""

import logging
from datetime import datetime
from typing import TYPE_CHECKING

from advice_ledger.events import Event, EventType
from advice_ledger.ledger.context import time_sorted_id
from advice_ledger.store.troubles import Trouble, begin_trouble
from advice_ledger.store.webhooks import enqueue_event
from advice_ledger.text import printable

if TYPE_CHECKING:
    from sqlalchemy import Connection

_log = logging.getLogger(__name__)


def announce(connection: "Connection", event: Event, now: datetime) -> None:
    """Call it in the transaction that puts the event on record, and only if that was the first to do so."""
    enqueue_event(connection, time_sorted_id(now), event, now)
    level = logging.INFO if event.type == EventType.ANSWER_CHANGED else logging.WARNING
    _log.log(level, "%s: %s", event.type, printable(event.summary))


def announce_trouble(
    connection: "Connection", name: str, event: Event, now: datetime, *, kind: str = ""
) -> None:
    """Announce an event unless its trouble is known. Once `end_trouble` is called, it can be told again."""
    if begin_trouble(connection, Trouble(kind or event.type, name, event.summary, now)):
        announce(connection, event, now)
