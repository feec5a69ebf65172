"""One webhook message: where it may go, how it is signed, and sending it. The form is Standard Webhooks'."""

import base64
import hashlib
import hmac
import secrets
from contextlib import closing
from datetime import datetime
from urllib.parse import urlsplit, urlunsplit

from advice_ledger.errors import InvalidValueError
from advice_ledger.results import to_plain
from advice_ledger.store.outbox import Delivery
from advice_ledger.store.webhooks import Receiver
from advice_ledger.text import show
from advice_ledger.values import canonical_json, check_text

TIMEOUT_SECONDS = 10

_SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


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
