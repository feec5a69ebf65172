"""Emptying the outbox. A message is claimed, sent with no transaction open, and only then deleted."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from advice_ledger.ledger.context import Context
from advice_ledger.ledger.webhook_messages import send
from advice_ledger.results import Result
from advice_ledger.store import outbox, webhooks
from advice_ledger.store.outbox import Delivery
from advice_ledger.store.webhooks import Receiver

# After this long, a sender that claimed a message is taken for dead.
_LEASE = timedelta(minutes=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(hours=1)


@dataclass(frozen=True, kw_only=True, slots=True)
class Delivered(Result):
    """`errors` says, by name, why a webhook did not accept a message. That one will be tried again."""

    delivered: int
    errors: Mapping[str, str]


def deliver_due(context: Context) -> Delivered:
    # What falls due meanwhile waits for the next call, so that one busy webhook cannot starve the others.
    started, delivered, errors = context.now(), 0, {}
    for receiver in context.database.read(webhooks.load_receivers):
        while delivery := _claim_next(context, receiver, due_by=started):
            if error := _attempt(context, receiver, delivery):
                errors[receiver.name] = error
                break  # a receiver that is down costs one timeout, not one for each message
            delivered += 1
    return Delivered(delivered=delivered, errors=errors)


def _claim_next(context: Context, receiver: Receiver, *, due_by: datetime) -> Delivery | None:
    database = context.database
    while delivery := database.read(partial(outbox.find_due, webhook=receiver.name, now=due_by)):
        if database.write(partial(outbox.claim, delivery=delivery, until=context.now() + _LEASE)):
            break
    return delivery


def _attempt(context: Context, receiver: Receiver, delivery: Delivery) -> str | None:
    error = send(receiver, delivery, context.now())
    if error is None:
        context.database.write(partial(outbox.complete, delivery=delivery))
    else:
        until = context.now() + min(_FIRST_PAUSE * 2 ** min(delivery.attempts, 20), _LONGEST_PAUSE)
        context.database.write(partial(outbox.postpone, delivery=delivery, until=until, error=error))
    return error
