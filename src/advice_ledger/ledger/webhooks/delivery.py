"""Working through the outbox. A message is claimed, sent with no transaction open, then deleted."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from advice_ledger.events import Receiver
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.webhooks import notices, signed
from advice_ledger.ledger.webhooks.signed import Reply
from advice_ledger.store import webhooks
from advice_ledger.store.webhooks import (
    Delivery,
    claim_delivery,
    complete_delivery,
    find_due,
    postpone_delivery,
)

if TYPE_CHECKING:
    from sqlalchemy import Connection

# After this long, a sender that claimed a message is taken for dead.
_LEASE = timedelta(minutes=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(hours=1)
_LONGEST_ASKED_PAUSE = timedelta(days=1)
_REST = timedelta(seconds=1)
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)


def deliver(ledger: HasContext, *, follow: bool = False) -> Iterator[tuple[str, str | None]]:
    """Yield the webhook and the error, if any, of each attempt, until nothing is due or under way.

    Each receiver has one message under way, on a thread of its own, so none waits for another. Unless it is
    to `follow`, it leaves what falls due meanwhile, and a receiver that has failed, for the next call.
    """
    context, started = ledger._context, ledger._context.now()
    replies: SimpleQueue[tuple[Delivery, Reply]] = SimpleQueue()
    under_way: set[str] = set()
    failed_at: dict[str, datetime] = {}

    def attempt(receiver: Receiver, delivery: Delivery) -> None:
        reply = Reply("the sender failed")
        try:
            if receiver.secret:
                reply = signed.send(receiver, delivery, context.now())
            else:
                reply = Reply(notices.send(receiver.url, delivery))
        finally:
            replies.put((delivery, reply))

    while True:
        due_by = context.now() if follow else started
        for receiver in context.database.read(partial(webhooks.load_receivers, now=context.now())):
            # A receiver that is down costs one attempt at a time, not one for each message.
            rests = receiver.name in failed_at and failed_at[receiver.name] + _REST > due_by
            if (
                receiver.name not in under_way
                and not rests
                and (due := _claim_next(context, receiver, due_by=due_by))
            ):
                under_way.add(receiver.name)
                threading.Thread(target=attempt, args=(receiver, due), daemon=True).start()
        if not under_way:
            return
        with suppress(Empty):
            delivery, reply = replies.get(timeout=_REST.total_seconds())
            context.database.write(partial(_settle, delivery=delivery, reply=reply, now=context.now()))
            under_way.remove(delivery.webhook)
            if reply.error:
                failed_at[delivery.webhook] = context.now()
            yield delivery.webhook, reply.error


def _settle(connection: "Connection", delivery: Delivery, reply: Reply, now: datetime) -> None:
    if reply.error is None:
        complete_delivery(connection, delivery)
        return
    pause = min(_FIRST_PAUSE * 2 ** min(delivery.attempts, 20), _LONGEST_PAUSE)
    asked = _asked_pause(reply.retry_after, now)
    postpone_delivery(connection, delivery, until=now + max(pause, asked or pause), error=reply.error)
    if reply.status == HTTPStatus.GONE:
        webhooks.silence_webhook(connection, delivery.webhook, disabled_at=now)
    elif asked is not None or reply.status in _OVERLOADED:
        webhooks.silence_webhook(connection, delivery.webhook, paused_until=now + (asked or pause))


def _asked_pause(retry_after: str, now: datetime) -> timedelta | None:
    """Read a Retry-After header, which holds seconds or a date."""
    try:
        if retry_after.isdecimal():
            return timedelta(seconds=min(int(retry_after), _LONGEST_ASKED_PAUSE.total_seconds()))
        then = parsedate_to_datetime(retry_after)
        return min(then.replace(tzinfo=then.tzinfo or UTC) - now, _LONGEST_ASKED_PAUSE)
    except (OverflowError, ValueError):
        return None


def _claim_next(context: Context, receiver: Receiver, *, due_by: datetime) -> Delivery | None:
    database = context.database
    while delivery := database.read(partial(find_due, webhook=receiver.name, now=due_by)):
        if database.write(partial(claim_delivery, delivery=delivery, until=context.now() + _LEASE)):
            break
    return delivery
