"""Webhooks, in the Standard Webhooks form. A message is claimed, sent with no transaction open, then deleted."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from urllib.parse import urlsplit, urlunsplit

from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.results import Result, to_plain
from advice_ledger.store import webhooks
from advice_ledger.store.webhooks import (
    Delivery,
    Receiver,
    Webhook,
    claim_delivery,
    complete_delivery,
    find_due,
    postpone_delivery,
)
from advice_ledger.text import show
from advice_ledger.values import canonical_json, check_id, check_text

# After this long, a sender that claimed a message is taken for dead.
_LEASE = timedelta(minutes=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(hours=1)
TIMEOUT_SECONDS = 10
_SECRET_PREFIX = "whsec_"


@dataclass(frozen=True, kw_only=True, slots=True)
class Delivered(Result):
    """`errors` says, by name, why a webhook did not accept a message. That one will be tried again."""

    delivered: int
    errors: Mapping[str, str]


class WebhookMethods(HasContext):
    def add_webhook(self, name: str, url: str) -> Receiver:
        """From now on, queue every verdict change for `url`, whoever makes it. Keep the `secret` that signs them."""
        secret = _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
        receiver = Receiver(name=check_id(name, "name"), url=check_url(url), secret=secret)
        context = self._context
        context.database.write(
            lambda each: webhooks.add_webhook(each, receiver, context.stamp()), create=True
        )
        return receiver

    def webhooks(self) -> list[Webhook]:
        """Return every webhook by name, with what waits for it."""
        return self._context.database.read(webhooks.load_webhooks)

    def remove_webhook(self, name: str) -> int:
        """Remove a webhook, and return how many unsent messages went with it."""
        name = check_id(name, "name")
        return self._context.database.write(lambda each: webhooks.remove_webhook(each, name))

    def deliver_webhooks(self) -> Delivered:
        """Send the messages that are due, as `serve` does. Any number of processes may do so at once."""
        context = self._context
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
    while delivery := database.read(partial(find_due, webhook=receiver.name, now=due_by)):
        if database.write(partial(claim_delivery, delivery=delivery, until=context.now() + _LEASE)):
            break
    return delivery


def _attempt(context: Context, receiver: Receiver, delivery: Delivery) -> str | None:
    error = send(receiver, delivery, context.now())
    if error is None:
        context.database.write(partial(complete_delivery, delivery=delivery))
    else:
        until = context.now() + min(_FIRST_PAUSE * 2 ** min(delivery.attempts, 20), _LONGEST_PAUSE)
        context.database.write(partial(postpone_delivery, delivery=delivery, until=until, error=error))
    return error


def check_url(value: object) -> str:
    url = check_text(value, "url", max_bytes=2000)
    if not _is_usable(url):
        # Not echoed: it may hold a password.
        raise InvalidValueError(
            "url must look like https://example.com/hook, in ASCII, with no space, user or password",
            field="url",
        )
    return url


def _is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    is_plain = url.isascii() and url.isprintable() and " " not in url
    return is_plain and has_address and parts.scheme in ("http", "https") and "@" not in parts.netloc


def send(receiver: Receiver, delivery: Delivery, now: datetime) -> str | None:
    """Post the message, and return what went wrong unless the receiver accepted it."""
    snapshot = delivery.snapshot
    data = {"previous_verdict": delivery.previous_verdict, "snapshot": snapshot}
    message = {"type": "verdict.changed", "timestamp": snapshot.graded_at, "data": data}
    body = canonical_json(to_plain(message)).encode()
    identity = canonical_json(to_plain([snapshot.decision_id, snapshot.number, snapshot.graded_at]))
    message_id = "msg_" + hashlib.sha256(identity.encode()).hexdigest()[:32]
    return _post(receiver.url, body, _signed_headers(receiver.secret, message_id, body, now))


def _signed_headers(secret: str, message_id: str, body: bytes, now: datetime) -> dict[str, str]:
    key, timestamp = base64.b64decode(secret.removeprefix(_SECRET_PREFIX)), int(now.timestamp())
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "User-Agent": "advice-ledger",
        "Webhook-Id": message_id,
        "Webhook-Timestamp": str(timestamp),
        "Webhook-Signature": "v1," + base64.b64encode(signature).decode(),
    }


def _post(url: str, body: bytes, headers: dict[str, str]) -> str | None:
    # Unlike urllib, this follows no redirect, so a receiver cannot aim the server at another address.
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    try:
        with closing(connect(parts.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request(
                "POST", urlunsplit(("", "", parts.path or "/", parts.query, "")), body, headers
            )
            status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        return f"no answer: {show(str(error))}"
    return None if 200 <= status < 300 else f"answered {status}"
