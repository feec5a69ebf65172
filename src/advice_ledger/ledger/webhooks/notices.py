"""Sending a message to people, by mail or chat, through Apprise. Any part of such a URL may be a secret."""

import logging
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import LedgerError
from advice_ledger.events import EventType
from advice_ledger.extras import needs_extra
from advice_ledger.store.webhooks import Delivery
from advice_ledger.text import printable, show

if TYPE_CHECKING:
    from apprise import Apprise

# Mail takes several exchanges. This must stay under the lease of a message.
DEADLINE_SECONDS = 30
REPORT = "report.written"

_APPRISE = re.compile(r"(?!https?:)[a-z0-9]+://", re.IGNORECASE)
_SLACK = re.compile(r"https://hooks\.slack\.com/(?=services/)", re.IGNORECASE)
_TEAMS = re.compile(r"https://[\w.-]+\.(logic\.azure|api\.powerplatform)\.com(:443)?/", re.IGNORECASE)
# These get signed JSON like any program, but their paths are secrets all the same.
_OTHER_CHATS = re.compile(
    r"https://(hooks\.slack\.com|[\w.-]+\.webhook\.office\.com|discord(app)?\.com|chat\.googleapis\.com)/",
    re.IGNORECASE,
)
_TITLES: Mapping[str, str] = {
    EventType.VERDICT_CHANGED: "a verdict has changed",
    EventType.ANSWER_CHANGED: "an answer has changed",
    EventType.CERTIFICATE_BROKEN: "a certificate has broken",
    EventType.CERTIFICATE_UNWATCHED: "a certificate is unwatched",
    EventType.ACT_RATE_MOVED: "an act rate has moved",
    EventType.SYNC_FAILED: "a sync has failed",
    REPORT: "your report",
}
# In a chat, users' text between angle brackets could call a whole channel, or pose as a link.
_NO_MARKUP = str.maketrans("<>", "\u2039\u203a")
_is_ours = ContextVar("is_ours", default=False)


def is_for_people(url: str, *, has_events: bool) -> bool:
    """Teams shares its hosts with programs, which have been able to get signed changes of verdict there."""
    return bool(_APPRISE.match(url) or _SLACK.match(url) or (has_events and _TEAMS.match(url)))


def without_secrets(url: str) -> str:
    start = _APPRISE.match(url) or _SLACK.match(url) or _TEAMS.match(url) or _OTHER_CHATS.match(url)
    return f"{start[0]}***" if start else url


def is_usable(url: str) -> bool:
    with _unlogged():
        return url.isprintable() and len(_service(url)) == 1


def send(url: str, delivery: Delivery) -> str | None:
    """Return why the message was not accepted, if it was not."""
    errors: SimpleQueue[str | None] = SimpleQueue()

    def attempt() -> None:
        try:
            with _unlogged():
                errors.put(_notify(url, delivery))
        except LedgerError as error:
            errors.put(str(error))
        except Exception as error:  # its words might quote the URL
            errors.put(f"the sender failed with {type(error).__name__}")

    # Apprise's own timeouts start again with every byte.
    threading.Thread(target=attempt, daemon=True).start()
    try:
        return errors.get(timeout=DEADLINE_SECONDS)
    except Empty:
        return f"no answer within {DEADLINE_SECONDS} seconds"


def _notify(url: str, delivery: Delivery) -> str | None:
    service, message = _service(url), delivery.message
    if len(service) != 1:
        return "this version of Apprise cannot use its URL"
    body = "\n".join(map(printable, _sentence(message).split("\n")))
    with tempfile.TemporaryDirectory(prefix="advice-ledger-") as folder:
        attached = None
        if delivery.report is not None and service[0].attachment_support:
            (attached := Path(folder, "report.html")).write_text(delivery.report, encoding="utf-8")
        accepted = service.notify(
            title=f"advice-ledger: {_TITLES[message['type']]}",
            body=body if url.lower().startswith("mailto") else body.translate(_NO_MARKUP),
            body_format="text",
            attach=attached and str(attached),
        )
    return None if accepted else f"{service[0].service_name} could not be reached, or refused the message"


def _sentence(message: Mapping[str, Any]) -> str:
    data = message["data"]
    if message["type"] != EventType.VERDICT_CHANGED:
        return str(data["summary"])
    snapshot = data["snapshot"]
    was, now = (each.replace("-", " ") for each in (data["previous_verdict"], snapshot["grade"]["verdict"]))
    return f"The verdict on the decision {show(snapshot['decision_id'])} went from {was} to {now}."


def _service(url: str) -> "Apprise":
    with needs_extra("notify", "a webhook for mail or chat"):
        from apprise import Apprise, AppriseAsset

    # With a timeout of its own, Apprise would send on a thread that keeps the process from ending.
    asset = AppriseAsset(
        app_id="advice-ledger", app_desc="advice-ledger", async_mode=False, service_timeout=0
    )
    service = Apprise(asset=asset)
    service.add([url])  # in a list, or a comma would split it
    return service


@contextmanager
def _unlogged() -> Iterator[None]:
    """These libraries log URLs. The application's own use of them is logged as before."""
    for name in ("apprise", "urllib3.connection", "urllib3.connectionpool"):
        logging.getLogger(name).addFilter(_is_theirs)
    token = _is_ours.set(True)
    try:
        yield
    finally:
        _is_ours.reset(token)


def _is_theirs(_record: logging.LogRecord) -> bool:
    return not _is_ours.get()
