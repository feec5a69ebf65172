"""What the ledger tells people about, and the webhooks that it tells."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from advice_ledger.results import Result


class EventType(StrEnum):
    VERDICT_CHANGED = "verdict.changed"
    ANSWER_CHANGED = "answer.changed"
    CERTIFICATE_BROKEN = "certificate.broken"
    CERTIFICATE_UNWATCHED = "certificate.unwatched"
    ACT_RATE_MOVED = "act_rate.moved"
    SYNC_FAILED = "sync.failed"


class Event(NamedTuple):
    """`summary` is for people. Neither it nor `data` may name a subject or an item: no erasure reaches them."""

    type: str
    summary: str
    data: Mapping[str, object]


@dataclass(frozen=True, kw_only=True, slots=True)
class Receiver(Result):
    """A webhook, with the `secret` that signs its messages. Mail and chat are not signed, so theirs is empty."""

    name: str
    url: str
    secret: str = field(repr=False)
    events: tuple[EventType, ...] = (EventType.VERDICT_CHANGED,)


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
    events: tuple[EventType, ...] = (EventType.VERDICT_CHANGED,)
