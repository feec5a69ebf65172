"""What a reviewer may see of a pair that waits for their call. Every page, route and tool goes by this module.

An item is shown only `as_seen`. Anything else that could show an engine's calls is not trimmed, since a figure
without them would be wrong, and a figure with them can give one away. It is closed while `hides_calls`.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from advice_ledger.analysis.words import same_name
from advice_ledger.errors import ConflictError, NotFoundError
from advice_ledger.ledger.context import Context, HasContext
from advice_ledger.ledger.reviews.items import Origin, ReviewItem, case_of, load_items
from advice_ledger.store.review_queue import QueueFilter, blind_pair_waits, waits
from advice_ledger.store.reviews import CALLS_ON_PAIRS, Action, ItemKind, ReviewEvent
from advice_ledger.text import show

if TYPE_CHECKING:
    from sqlalchemy import Connection

_Ledger = TypeVar("_Ledger", bound=HasContext)
_FOR_EVER = datetime.max.replace(tzinfo=UTC)


def is_veiled(item: ReviewItem) -> bool:
    return item.blind or item.needs_two


def as_seen(item: ReviewItem, reviewer: str | None) -> ReviewItem:
    """Leave out what would sway a call that has yet to be made."""
    if item.pair is None or not is_veiled(item):
        return item

    def discreet(event: ReviewEvent) -> ReviewEvent:
        if not same_name(event.recorded_by, reviewer):
            event = replace(event, note=None)
            if event.action in CALLS_ON_PAIRS:
                return replace(event, action=Action.JUDGE, value=None)
        return replace(event, value=None) if item.blind and event.action is Action.OUTCOME else event

    events = tuple(map(discreet, item.events))
    if not item.blind:
        return replace(item, events=events)
    case = case_of(item)
    if item.ruling and case.get("event") == item.ruling.event:
        del case["event"]  # the engine's own word, which the policy turns into its action
    return replace(
        item,
        events=events,
        pair=replace(item.pair, engine_judgment=None, confidence=None, later_outcome=None, metadata=case),
        proposed=None,
        current=None,  # a state's name can be the rest of its policy
        # Even whether the gate held or acted tells how sure the engine was.
        ruling=None,
        reason=None,
        origin=Origin.PAIR,
        choices=item.choices if item.choices[1:] else (),  # a group's only word is the engine's
    )


def hides_calls(ledger: HasContext, pair_id: str | None = None) -> bool:
    """Say whether any pair waits blind for the ledger's actor, or whether this one does."""
    context = ledger._context

    def work(connection: "Connection") -> bool:
        if pair_id is None:
            return blind_pair_waits(connection, context.actor)
        items = load_items(connection, [(ItemKind.PAIR, pair_id)], context.stamp()).values()
        # An engine knows its own call, and has to read what became of it.
        return any(
            each.blind and not (each.ruling and each.ruling.recorded_by == context.actor) for each in items
        )

    return context.database.read(work)


def discreet_conflict(error: ConflictError, ledger: HasContext) -> ConflictError:
    """A record that conflicts with a stored pair is told what that pair says, which may be a hidden call."""
    which, names_values, _ = str(error).partition(": its ")
    if names_values and hides_calls(ledger):
        return ConflictError(f"{which}; how they differ is hidden while a blind item waits")
    return error


def having_looked(ledger: _Ledger, until: datetime = _FOR_EVER) -> _Ledger:
    """Return the ledger of a reviewer to whom the engine's calls were open `until` then, or always are."""
    return type(ledger)(replace(ledger._context, looked_until=until))


def kept_to_queue(ledger: _Ledger) -> _Ledger:
    """Return the ledger of a reviewer who may see what waits for them, and see and undo their own reviews."""
    return type(ledger)(replace(ledger._context, queue_only=True))


def require_in_reach(connection: "Connection", item: ReviewItem, context: Context) -> ReviewItem:
    if (
        context.queue_only
        and not any(same_name(each.recorded_by, context.actor) for each in item.events)
        and not waits(connection, (item.kind, item.id), QueueFilter(), context.actor)
    ):
        raise NotFoundError(
            f"{item.kind} {show(item.id)} no longer waits for review; "
            "this token opens only what waits, and what you have reviewed"
        )
    return item


def counts_as_blind(item: ReviewItem, ledger: HasContext) -> bool:
    until, reviewer = ledger._context.looked_until, ledger._context.actor
    settling = {each.id for each in item.events if each.action in CALLS_ON_PAIRS and each.pair_revision}
    # Whoever reopened a settled pair was shown all of it.
    reopened = any(each.undoes in settling and same_name(each.recorded_by, reviewer) for each in item.events)
    return item.blind and not reopened and (until is None or until < item.queued_at)
