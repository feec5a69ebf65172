"""Posting a message to a program, in the Standard Webhooks form."""

import base64
import hashlib
import hmac
import secrets
import socket
import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

from advice_ledger.events import Receiver
from advice_ledger.store.webhooks import Delivery
from advice_ledger.text import show
from advice_ledger.values import canonical_json

DEADLINE_SECONDS = 10
_SECRET_PREFIX = "whsec_"


class Reply(NamedTuple):
    """There is no `error` if the receiver accepted the message."""

    error: str | None
    status: int | None = None
    retry_after: str = ""


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def is_usable(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_address = bool(parts.hostname and parts.hostname.encode("idna")) and parts.port != 0
    except ValueError:
        return False
    is_plain = url.isascii() and url.isprintable() and " " not in url
    return is_plain and has_address and parts.scheme in ("http", "https") and "@" not in parts.netloc


def send(receiver: Receiver, delivery: Delivery, now: datetime) -> Reply:
    message = delivery.message
    if delivery.report is not None:
        message = message | {"data": message["data"] | {"html": delivery.report}}
    body = canonical_json(message).encode()
    identity = canonical_json([delivery.item_id, delivery.number, message["timestamp"]])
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
