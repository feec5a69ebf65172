"""Reviewing: an event and its effect in one transaction, if the item is still as the reviewer read it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.ids import time_sorted_id
from advice_ledger.ledger.reviews import effects
from advice_ledger.ledger.reviews.items import ItemState, ReviewItem, require_item
from advice_ledger.store import amending
from advice_ledger.store.gate import entities, rulings
from advice_ledger.store.reviews import events
from advice_ledger.store.reviews.events import Action, ItemKind, ReviewEvent
from advice_ledger.store.rows import Row
from advice_ledger.text import is_blank, listed, show
from advice_ledger.values import check_id, check_integer, check_text, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

_CALLS = {
    ItemKind.RECOMMENDATION: (Action.ADOPT, Action.DISMISS),
    ItemKind.PAIR: (Action.AFFIRM, Action.OVERRIDE, Action.COULD_NOT_CONFIRM),
}
_NEEDS_VALUE = {Action.OVERRIDE: "your own judgment", Action.OUTCOME: "what happened"}
_NEEDS_NOTE = {Action.COULD_NOT_CONFIRM: "the reason", Action.NOTE: "its text"}


class SubmittingMethods(HasContext):
    def submit(
        self,
        kind: ItemKind | str,
        id: str,
        action: Action | str,
        *,
        revision: int,
        value: str | None = None,
        note: str | None = None,
    ) -> ReviewItem:
        """Review an item, and return it as it now is. If it has moved past `revision`, nothing is saved and
        the `ConflictError` has the code `stale_review`.

        A recommendation takes `adopt` or `dismiss`, which add a decision. A pair takes `affirm`, `override`
        (your judgment as `value`) or `could_not_confirm` (the reason as `note`). Both take `note`, and
        `outcome`: a pair's later outcome, or `good` or `bad` as an exposed reading of decided advice.
        """
        checked, id = check_word(kind, "kind", ItemKind), check_id(id, "id")
        revision = check_integer(revision, "revision", minimum=1)
        value, note = _unless_blank(value, "value"), _unless_blank(note, "note")
        chosen = _check_action(checked, action, value, note)

        def work(connection: "Connection") -> ReviewItem:
            item, latest = _lock(connection, checked, id, revision)
            if chosen not in item.actions:
                raise ConflictError(f"{item.kind} {show(id)} {_obstacle(item, chosen)}")
            event = self._event(item, chosen, item.proposed if chosen is Action.AFFIRM else value, note)
            added = effects.apply(connection, item, event, latest)
            events.insert_event(connection, replace(event, _pair_revision=added))
            return require_item(connection, checked, id)

        return self._context.database.write(work)

    def undo(self, event_id: str, *, revision: int, note: str | None = None) -> ReviewItem:
        """Take a review back, by a further event. `revision` is its item's, as for `submit`."""
        event_id, note = check_id(event_id, "event_id"), _unless_blank(note, "note")
        revision = check_integer(revision, "revision", minimum=1)

        def work(connection: "Connection") -> ReviewItem:
            done = events.require_event(connection, event_id)
            item, latest = _lock(connection, done.kind, done.item_id, revision)
            if done.action is Action.UNDO:
                raise ConflictError(f"review {show(event_id)} is itself an undo; review the item again")
            if any(each.undoes == event_id for each in item.events):
                raise ConflictError(f"review {show(event_id)} has been undone already")
            event = replace(self._event(item, Action.UNDO, None, note), undoes=event_id)
            effects.revert(connection, item, done, event, latest)
            events.insert_event(connection, event)
            return require_item(connection, item.kind, item.id)

        return self._context.database.write(work)

    def _event(self, item: ReviewItem, action: Action, value: str | None, note: str | None) -> ReviewEvent:
        stamp = self._context.stamp()
        return ReviewEvent(
            id=f"review-{time_sorted_id(stamp.recorded_at)}",
            kind=item.kind,
            item_id=item.id,
            revision=item.revision,
            action=action,
            value=value,
            note=note,
            undoes=None,
            undone=False,
            **stamp._asdict(),
        )


def _lock(connection: "Connection", kind: ItemKind, id: str, revision: int) -> tuple[ReviewItem, Row]:
    """Hold an item against other reviewers, and return it with its record's latest row."""
    if kind is ItemKind.PAIR and (ruling := rulings.load_by_ids(connection, [id]).get(id)):
        entities.lock_entity(connection, ruling.policy, ruling.entity_id)  # keeps an erasure out
    latest = amending.lock_latest(connection, kind.records, (id,))
    item = require_item(connection, kind, id)
    if item.revision != revision:
        raise effects.stale(item)
    return item, latest


def _unless_blank(text: object, field: str) -> str | None:
    """A form sends an empty box as empty text."""
    return None if text is None or is_blank(checked := check_text(text, field)) else checked


def _check_action(kind: ItemKind, action: object, value: str | None, note: str | None) -> Action:
    known = (*_CALLS[kind], Action.OUTCOME, Action.NOTE)
    if action not in known:
        allowed = listed((show(each.value) for each in known), "or")
        raise InvalidValueError(f"a {kind} takes {allowed}, not {show(action)}", field="action")
    chosen = check_word(action, "action", Action)
    if chosen in _NEEDS_VALUE and value is None:
        raise InvalidValueError(f"{chosen} needs a value: {_NEEDS_VALUE[chosen]}", field="value")
    if chosen not in _NEEDS_VALUE and value is not None:
        raise InvalidValueError(f"{chosen} takes no value; put remarks in the note", field="value")
    if chosen in _NEEDS_NOTE and note is None:
        raise InvalidValueError(f"{chosen} needs a note: {_NEEDS_NOTE[chosen]}", field="note")
    return chosen


def _obstacle(item: ReviewItem, action: Action) -> str:
    if item.state is ItemState.RETRACTED:
        return "was retracted"
    if action is not Action.OUTCOME:
        if item.state is ItemState.SETTLED:
            return "is settled already; undo that review, or `correct` the record"
        return "has no engine judgment to affirm; give your own with override"
    if item.pair is not None:
        return f"already has the outcome {show(item.pair.later_outcome)}; undo that review, or `correct` the pair"
    return "has no check key to hold an outcome" if item.decisions else "has no outcome until it is decided"
