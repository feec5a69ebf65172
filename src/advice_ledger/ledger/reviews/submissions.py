"""Reviewing: an event and its effect in one transaction, if the item is still as the reviewer read it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from advice_ledger.analysis.words import check_spelling, known_spelling, same_name
from advice_ledger.errors import ConflictError, InvalidValueError
from advice_ledger.ledger.context import HasContext, time_sorted_id
from advice_ledger.ledger.gate.labels import revise_pair, stale, write_label
from advice_ledger.ledger.reviews.blind import as_seen, counts_as_blind, require_in_reach
from advice_ledger.ledger.reviews.items import ItemState, ReviewItem, open_opinions, require_item
from advice_ledger.ledger.tokens import ForbiddenError
from advice_ledger.records import (
    Decision,
    JudgmentPair,
    Kind,
    Observation,
    Recommendation,
    State,
    Status,
)
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import RecordKey, Row, differences, name_of, to_row
from advice_ledger.store.records.writes import add_rows, lock_latest, retract_record
from advice_ledger.store.review_leases import end_lease
from advice_ledger.store.review_settings import load_used_words
from advice_ledger.store.reviews import (
    CALLS_ON_PAIRS,
    Action,
    ActionLike,
    ItemKind,
    ItemKindLike,
    ReviewEvent,
    insert_event,
    require_event,
)
from advice_ledger.store.tables.base import Stamp
from advice_ledger.text import is_blank, listed, show
from advice_ledger.values import check_boolean, check_id, check_integer, check_text, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

_CALLS = {
    ItemKind.RECOMMENDATION: (Action.ADOPT, Action.DISMISS),
    ItemKind.PAIR: (*CALLS_ON_PAIRS, Action.JUDGE),
}
_NEEDS_VALUE = {
    Action.OVERRIDE: "your own judgment",
    Action.JUDGE: "your judgment",
    Action.OUTCOME: "what happened",
}
_NEEDS_NOTE = {Action.COULD_NOT_CONFIRM: "the reason", Action.NOTE: "its text"}
_UNDONE = "review undone"


class SubmissionMethods(HasContext):
    def submit(
        self,
        kind: ItemKindLike,
        id: str,
        action: ActionLike,
        *,
        revision: int,
        value: str | None = None,
        note: str | None = None,
        new_word: bool = False,
    ) -> ReviewItem:
        """Review an item, and return it as it now is. If it has moved past `revision`, nothing is saved and
        the `ConflictError` has the code `stale_review`.

        A recommendation takes `adopt` or `dismiss`, which add a decision. A pair takes `affirm`, `override`
        (your judgment as `value`) or `could_not_confirm` (the reason as `note`). Both take `note`, and
        `outcome`: a pair's later outcome, or `good` or `bad` as an exposed reading of decided advice.

        `judge` gives your judgment whatever the engine said, as blind review needs. Where the words are fixed,
        one that is not among the item's `choices` needs `new_word`.
        """
        checked, id = check_word(kind, "kind", ItemKind), check_id(id, "id")
        revision = check_integer(revision, "revision", minimum=1)
        value, note = _unless_blank(value, "value"), _unless_blank(note, "note")
        chosen, new_word = _check_action(checked, action, value, note), check_boolean(new_word, "new_word")

        def work(connection: "Connection") -> ReviewItem:
            item, latest = _lock(connection, checked, id, revision, self._context.stamp())
            require_in_reach(connection, item, self._context)
            if not _takes(item, chosen):
                raise ConflictError(f"{item.kind} {show(id)} {_obstacle(item, chosen)}")
            word = value
            if item.pair is not None and value is not None:
                word = _spell(connection, item, item.pair, value, new_word=new_word)
            event = self._event(item, *_in_effect(item, chosen, word), note)
            _apply(connection, item, event, latest)
            if chosen in _CALLS[checked]:
                end_lease(connection, (checked, id))
            return self._reread(connection, item)

        return self._context.database.write(work)

    def undo(self, event_id: str, *, revision: int, note: str | None = None) -> ReviewItem:
        """Take a review back, by a further event. `revision` is its item's, as for `submit`."""
        event_id, note = check_id(event_id, "event_id"), _unless_blank(note, "note")
        revision = check_integer(revision, "revision", minimum=1)

        def work(connection: "Connection") -> ReviewItem:
            done = require_event(connection, event_id)
            if self._context.queue_only and not same_name(done.recorded_by, self._context.actor):
                raise ForbiddenError("that review is someone else's; undoing it needs a write token")
            item, latest = _lock(connection, done.kind, done.item_id, revision, self._context.stamp())
            if done.action is Action.UNDO:
                raise ConflictError("that review is itself an undo; review the item again")
            if any(each.undoes == event_id for each in item.events):
                raise ConflictError("that review has been undone already")
            event = replace(self._event(item, Action.UNDO, None, note), undoes=event_id)
            _revert(connection, item, done, event, latest)
            insert_event(connection, event)
            return self._reread(connection, item)

        return self._context.database.write(work)

    def _reread(self, connection: "Connection", item: ReviewItem) -> ReviewItem:
        return as_seen(
            require_item(connection, item.kind, item.id, self._context.stamp()), self._context.actor
        )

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
            blind=counts_as_blind(item, self),
            **stamp._asdict(),
        )


def _lock(
    connection: "Connection", kind: ItemKind, id: str, revision: int, viewer: Stamp
) -> tuple[ReviewItem, Row]:
    """Hold an item against other reviewers, and return it with its record's latest row."""
    latest = lock_latest(connection, kind.records, (id,))
    item = require_item(connection, kind, id, viewer)
    if item.revision != revision:
        raise stale(item.kind, item.id)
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


def _takes(item: ReviewItem, action: Action) -> bool:
    if action in (Action.JUDGE, Action.OVERRIDE):
        return Action.JUDGE in item.actions or Action.OVERRIDE in item.actions
    return action in item.actions


def _spell(
    connection: "Connection", item: ReviewItem, pair: JudgmentPair, word: str, *, new_word: bool
) -> str:
    """Check a word against those that its reviewer was shown, and return it as the pairs spell it."""
    own, offered = (
        [pair.engine_judgment, pair.human_judgment, pair.later_outcome],
        as_seen(item, None).choices,
    )
    shown = [] if item.blind else own
    if word not in shown and not (item.fixed_words and word in offered):
        # The pair's own words are those that this one will be compared with, so their spelling comes first.
        check_spelling(word, shown, "value")
        check_spelling(word, offered, "value")
        if item.fixed_words and not new_word and word not in item.choices:
            raise InvalidValueError(
                f"{show(word)} is not {listed(map(show, item.choices), 'or')}; "
                "if you mean it, say that it is a new word",
                field="value",
                code="unknown_word",
            )
    # A fixed word, or one typed blind, may be the engine's in another case, and must still agree with it.
    return known_spelling(word, own) or known_spelling(word, load_used_words(connection, pair.group)) or word


def _in_effect(item: ReviewItem, action: Action, value: str | None) -> tuple[Action, str | None]:
    """Return the action and the value that are stored."""
    agrees = value == item.proposed
    if action is Action.OVERRIDE and agrees and not item.blind:
        raise InvalidValueError(f"{show(value)} is what the engine said; affirm it instead", field="value")
    if action in (Action.JUDGE, Action.OVERRIDE):
        return Action.AFFIRM if agrees else Action.OVERRIDE, value
    return action, item.proposed if action is Action.AFFIRM else value


def _obstacle(item: ReviewItem, action: Action) -> str:
    if item.state is ItemState.RETRACTED:
        return "was retracted"
    if action is not Action.OUTCOME:
        if item.blind:
            return "is reviewed blind; give your own judgment with judge"
        if item.opinions and Action.OVERRIDE not in item.actions:
            return "has your call already, and waits for another person's"
        if item.state is ItemState.SETTLED:
            return "is settled already; undo that review, or `correct` the record"
        return "has no engine judgment to affirm; give your own with override"
    if item.pair is not None:
        outcome = "an outcome" if item.blind else f"the outcome {show(item.pair.later_outcome)}"
        return f"already has {outcome}; undo that review, or `correct` the pair"
    return "has no check key to hold an outcome" if item.decisions else "has no outcome until it is decided"


def _apply(connection: "Connection", item: ReviewItem, event: ReviewEvent, latest: Row) -> None:
    """Carry a review out, and put it on record."""
    if item.pair is not None and event.action is not Action.NOTE and not _awaits_another(item, event):
        write_label(connection, latest, event, item.ruling)
        return
    if item.recommendation is not None and event.action is not Action.NOTE:
        _add_record(connection, item.recommendation, event)
    insert_event(connection, event)


def _awaits_another(item: ReviewItem, event: ReviewEvent) -> bool:
    """Two people who agree settle a pair. If they differ, the third settles it."""
    if not (item.needs_two and event.action in CALLS_ON_PAIRS):
        return False
    if event.recorded_by is None:
        raise InvalidValueError(
            f"pair {show(item.id)} needs two people's calls, so say who you are: use acting_as, --actor or a token",
            code="reviewer_needed",
        )
    earlier = open_opinions(item.events)
    return not earlier or (len(earlier) == 1 and earlier[0].value != event.value)


def _revert(
    connection: "Connection", item: ReviewItem, done: ReviewEvent, undo: ReviewEvent, latest: Row
) -> None:
    """Take back what `done` did and no more: an outcome that came later survives the undoing of a call."""
    if item.recommendation is not None and done.action is not Action.NOTE:
        _retract_record(connection, item.recommendation, done, undo)
    elif done.pair_revision is not None:
        rows = revisions.require_rows(connection, Kind.PAIRS, (item.id,))
        before, after, *since = rows[done.pair_revision - 2 :]
        said = differences(Kind.PAIRS, before, after)
        if latest["reason"] is not None or any(row[name] != after[name] for row in since for name in said):
            raise _amended(name_of(Kind.PAIRS, [item.id]))
        revise_pair(connection, latest, {name: before[name] for name in said}, _UNDONE, undo)
    elif done.action in CALLS_ON_PAIRS and done not in open_opinions(item.events):
        raise ConflictError("that call helped to settle its pair; first undo the later call that settled it")


def _add_record(connection: "Connection", advice: Recommendation, event: ReviewEvent) -> None:
    record: Decision | Observation
    if event.action is Action.OUTCOME:
        kind = Kind.OBSERVATIONS
        record = Observation(
            id=event.id,
            subject_id=advice.subject_id,
            check_key=advice.check_key or "",
            observed_at=event.recorded_at,
            state=check_word(event.value, "value", State),
            exposed=True,
        )
    else:
        kind = Kind.DECISIONS
        record = Decision(
            id=event.id,
            recommendation_id=advice.id,
            status=Status.ADOPTED if event.action is Action.ADOPT else Status.DISMISSED,
            decided_at=event.recorded_at,
            decided_by=event.recorded_by,
            note=event.note,
        )
    add_rows(connection, {kind: [to_row(kind, record)]}, _stamp(event))


def _retract_record(
    connection: "Connection", advice: Recommendation, done: ReviewEvent, undo: ReviewEvent
) -> None:
    key: RecordKey
    kind, key = Kind.DECISIONS, (done.id,)
    if done.action is Action.OUTCOME:  # the advice may have been moved to another check since
        found = revisions.find_observation_keys(connection, limit=1, subject_id=advice.subject_id, id=done.id)
        kind, key = Kind.OBSERVATIONS, found[0]
    corrected = lock_latest(connection, kind, key)["revision"] > 1
    if corrected or not retract_record(connection, kind, key, _UNDONE, _stamp(undo)):
        raise _amended(name_of(kind, key))


def _amended(name: str) -> ConflictError:
    return ConflictError(f"that review cannot be undone: {name} was corrected or retracted since")


def _stamp(event: ReviewEvent) -> Stamp:
    return Stamp(event.recorded_at, event.recorded_by)
