"""Webhooks, in the Standard Webhooks form. A message is claimed, sent with no transaction open, then deleted."""

import base64
import hashlib
import hmac
import secrets
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import partial
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, NamedTuple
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

if TYPE_CHECKING:
    from sqlalchemy import Connection

# After this long, a sender that claimed a message is taken for dead.
_LEASE = timedelta(minutes=1)
_FIRST_PAUSE = timedelta(seconds=5)
_LONGEST_PAUSE = timedelta(hours=1)
_LONGEST_ASKED_PAUSE = timedelta(days=1)
_REST = timedelta(seconds=1)
_OVERLOADED = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.GATEWAY_TIMEOUT)
DEADLINE_SECONDS = 10
_SECRET_PREFIX = "whsec_"


@dataclass(frozen=True, kw_only=True, slots=True)
class Delivered(Result):
    """`errors` says, by name, why a webhook did not accept a message."""

    delivered: int
    errors: Mapping[str, str]


class Reply(NamedTuple):
    """There is no `error` if the receiver accepted the message."""

    error: str | None
    status: int | None = None
    retry_after: str = ""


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
        attempts = list(deliver(self))
        errors = {name: error for name, error in attempts if error}
        return Delivered(delivered=len(attempts) - len(errors), errors=errors)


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
            reply = send(receiver, delivery, context.now())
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


def send(receiver: Receiver, delivery: Delivery, now: datetime) -> Reply:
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


def _post(url: str, body: bytes, headers: dict[str, str]) -> Reply:
    # Unlike urllib, this follows no redirect, so a receiver cannot aim the server at another address.
    from http.client import HTTPConnection, HTTPException, HTTPSConnection

    parts = urlsplit(url)
    connection = (HTTPSConnection if parts.scheme == "https" else HTTPConnection)(
        parts.netloc, timeout=DEADLINE_SECONDS
    )

    def hang_up() -> None:
        with suppress(AttributeError, OSError):  # it is not connected yet, or no longer
            connection.sock.shutdown(socket.SHUT_RDWR)

    # The socket's own timeout starts again with every byte.
    deadline, ends = threading.Timer(DEADLINE_SECONDS, hang_up), time.monotonic() + DEADLINE_SECONDS
    deadline.daemon = True
    deadline.start()
    try:
        connection.connect()
        if deadline.finished.is_set():
            raise TimeoutError
        connection.request("POST", urlunsplit(("", "", parts.path or "/", parts.query, "")), body, headers)
        response = connection.getresponse()
    except (OSError, HTTPException) as error:
        late = isinstance(error, TimeoutError) or time.monotonic() >= ends
        return Reply(
            f"no answer within {DEADLINE_SECONDS} seconds" if late else f"no answer: {show(str(error))}"
        )
    finally:
        deadline.cancel()
        connection.close()
    error_text = None if 200 <= response.status < 300 else f"answered {response.status}"
    return Reply(error_text, response.status, response.getheader("Retry-After", "").strip())
