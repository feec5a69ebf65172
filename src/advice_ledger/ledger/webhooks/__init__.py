"""Webhooks: a program gets each event as signed JSON, and a person gets a sentence by mail or chat."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from advice_ledger.errors import InvalidValueError
from advice_ledger.events import EventType, Receiver, Webhook
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.webhooks import notices, signed
from advice_ledger.ledger.webhooks.delivery import deliver
from advice_ledger.results import Result
from advice_ledger.store import webhooks
from advice_ledger.values import check_id, check_items, check_text, check_word

__all__ = ["Delivered", "WebhookMethods", "deliver", "deliver_due"]

_FOR_PROGRAMS = (EventType.VERDICT_CHANGED,)
# One import can change thousands of verdicts, which nobody wants as mail.
_FOR_PEOPLE = tuple(each for each in EventType if each not in _FOR_PROGRAMS)


@dataclass(frozen=True, kw_only=True, slots=True)
class Delivered(Result):
    """`errors` says, by name, why a webhook did not accept a message."""

    delivered: int
    errors: Mapping[str, str]


class WebhookMethods(HasContext):
    def add_webhook(
        self, name: str, url: str, *, events: Iterable[EventType | str] | None = None
    ) -> Receiver:
        """From now on, queue these `events` for `url`, whoever finds them. Keep the `secret` that signs them.

        By default an HTTP address gets changes of verdict. An Apprise URL, for mail or chat, gets all the others.
        """
        name, url, chosen = (
            check_id(name, "name"),
            check_text(url, "url", max_bytes=2000),
            _check_events(events),
        )
        for_people = notices.is_for_people(url, has_events=bool(chosen))
        if not (notices.is_usable(url) if for_people else signed.is_usable(url)):
            # Not echoed: it may hold a password.
            raise InvalidValueError(
                "url must look like https://example.com/hook, in ASCII, with no space, user or password; or be "
                "an Apprise URL, such as mailtos://USER:PASSWORD@HOST?to=ADDRESS",
                field="url",
            )
        receiver = Receiver(
            name=name,
            url=url,
            secret="" if for_people else signed.new_secret(),
            events=chosen or (_FOR_PEOPLE if for_people else _FOR_PROGRAMS),
        )
        context = self._context
        context.database.write(
            lambda each: webhooks.add_webhook(each, receiver, context.stamp()), create=True
        )
        return replace(receiver, url=notices.without_secrets(url))

    def webhooks(self) -> list[Webhook]:
        """Return every webhook by name, with what waits for it. The URLs of mail and chat are cut short."""
        found = self._context.database.read(webhooks.load_webhooks)
        return [replace(each, url=notices.without_secrets(each.url)) for each in found]

    def remove_webhook(self, name: str) -> int:
        """Remove a webhook, and return how many unsent messages went with it."""
        name = check_id(name, "name")
        return self._context.database.write(lambda each: webhooks.remove_webhook(each, name))

    def deliver_webhooks(self) -> Delivered:
        """Send the messages that are due, as `serve` does. Any number of processes may do so at once."""
        return deliver_due(self)


def deliver_due(ledger: HasContext) -> Delivered:
    attempts = list(deliver(ledger))
    errors = {name: error for name, error in attempts if error}
    return Delivered(delivered=len(attempts) - len(errors), errors=errors)


def _check_events(events: object) -> tuple[EventType, ...]:
    if events is None:
        return ()
    chosen = {check_word(each, "events", EventType) for each in check_items(events, "events")}
    if not chosen:
        raise InvalidValueError("events must name at least one, such as 'certificate.broken'", field="events")
    return tuple(each for each in EventType if each in chosen)
