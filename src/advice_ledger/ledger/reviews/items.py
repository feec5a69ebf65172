"""An item of the queue: what it holds, and what may be done to it."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from advice_ledger.analysis.words import same_name
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.gate.in_force import load_in_force
from advice_ledger.records import Decision, JudgmentPair, Kind, Recommendation
from advice_ledger.results import Caveat, Result
from advice_ledger.store.effect.trials import load_withheld
from advice_ledger.store.gate import policies, rulings
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import Row, to_record
from advice_ledger.store.review_leases import load_leaseholders
from advice_ledger.store.review_settings import (
    LONGEST_WORD,
    ReviewRules,
    load_offered_words,
    load_rules_in_force,
)
from advice_ledger.store.reviews import (
    CALLS_ON_PAIRS,
    Action,
    ItemKey,
    ItemKind,
    ReviewEvent,
    count_facts,
    count_readings_since,
    load_decision_rows,
    load_events_by_item,
)
from advice_ledger.store.tables.base import Stamp
from advice_ledger.stored.gate import StoredRuling
from advice_ledger.text import is_blank, plural
from advice_ledger.values import INTERNAL

if TYPE_CHECKING:
    from sqlalchemy import Connection

_DRAWN_FOR_AUDIT = "the gate acted, and this ruling was drawn at random for audit"
_WITHHELD = Caveat(
    code="withheld_by_trial",
    message="A running trial withholds this advice from its subject. Acting on it would blur the trial's result.",
)


class Origin(StrEnum):
    """Why an item is there to review. A hold that was also drawn for audit is a hold."""

    RECOMMENDATION = "recommendation"
    HOLD = "hold"
    AUDIT = "audit"
    PAIR = "pair"


class ItemState(StrEnum):
    WAITING = "waiting"
    WITHHELD = "withheld"
    SETTLED = "settled"
    RETRACTED = "retracted"


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewItem(Result):
    """A recommendation or a judgment pair, with its reviews, oldest first.

    `revision` rises with every change to it, by whatever door, though not always by one. `actions` are those
    that it takes now. For a ruling, `current` is the state that its entity was in, and `reason` says why it
    is here. `decisions` are those that stand.

    `choices` are a pair's known words. While it is `blind`, the engine's call and confidence, the ruling,
    the outcome and other people's calls and notes are left out. `opinions` counts the calls that wait for
    another person's.
    """

    kind: ItemKind
    id: str
    revision: int
    state: ItemState
    origin: Origin
    actions: tuple[Action, ...]
    queued_at: datetime
    proposed: str | None
    current: str | None = None
    reason: str | None = None
    recommendation: Recommendation | None = None
    decisions: tuple[Decision, ...] = ()
    pair: JudgmentPair | None = None
    ruling: StoredRuling | None = None
    events: tuple[ReviewEvent, ...] = ()
    subject_id: str | None = None
    choices: tuple[str, ...] = ()
    blind: bool = False
    opinions: int = 0
    leased_to: str | None = None
    warnings: tuple[Caveat, ...] = ()
    fixed_words: bool = field(default=False, repr=False, metadata=INTERNAL)
    needs_two: bool = field(default=False, repr=False, metadata=INTERNAL)
    # To go on from where `next_item` found it.
    cursor: str = field(default="", repr=False, compare=False, metadata=INTERNAL)


def load_items(
    connection: "Connection", keys: Collection[ItemKey], viewer: Stamp
) -> dict[ItemKey, ReviewItem]:
    """Return those of the items that exist, in the order given. They are whole: show them only `as_seen`."""
    items: dict[ItemKey, ReviewItem] = {}
    for kind, load in ((ItemKind.PAIR, _load_pairs), (ItemKind.RECOMMENDATION, _load_recommendations)):
        stored = revisions.load_rows(connection, kind.records, {(id_,) for each, id_ in keys if each is kind})
        if rows := {id_: found for (id_,), found in stored.items()}:
            holders = load_leaseholders(connection, kind, rows, viewer.recorded_at)
            for item in load(connection, rows, viewer.recorded_by):
                items[kind, item.id] = replace(item, leased_to=holders.get(item.id))
    return {key: items[key] for key in keys if key in items}


def require_item(connection: "Connection", kind: ItemKind, id: str, viewer: Stamp) -> ReviewItem:
    if (item := load_items(connection, [(kind, id)], viewer).get((kind, id))) is None:
        raise revisions.not_found(connection, kind.records, (id,))
    return item


def case_of(item: ReviewItem) -> dict[str, Any]:
    """Return what a reviewer reads: the record's metadata, less what the gate adds about itself."""
    own = [("entity_id", item.subject_id), ("gate", item.ruling and item.ruling.outcome.value)]
    record = item.pair or item.recommendation
    entries = record.metadata.items() if record else ()
    return dict(entry for entry in entries if not (item.pair and item.subject_id and entry in own))


def open_opinions(events: Sequence[ReviewEvent]) -> list[ReviewEvent]:
    """Return the calls that stand and have settled nothing yet. `IS_OPEN_OPINION` says the same in SQL."""
    found: list[ReviewEvent] = []
    for event in events:
        if event.action in CALLS_ON_PAIRS and not event.undone:
            found = [*found, event] if event.pair_revision is None else []
    return found


def _load_recommendations(
    connection: "Connection", rows: dict[str, list[Row]], reviewer: str | None
) -> Iterable[ReviewItem]:
    events = load_events_by_item(connection, ItemKind.RECOMMENDATION, rows)
    decided, withheld = load_decision_rows(connection, rows), load_withheld(connection, rows)
    for id_, its_rows in rows.items():
        advice: Recommendation = to_record(Kind.RECOMMENDATIONS, its_rows[-1])
        decisions = tuple(to_record(Kind.DECISIONS, row) for row in decided[id_] if row["reason"] is None)
        possible = {
            Action.ADOPT: not decisions,
            Action.DISMISS: not decisions,
            Action.OUTCOME: bool(decisions and advice.check_key),
        }
        item = ReviewItem(
            kind=ItemKind.RECOMMENDATION,
            origin=Origin.RECOMMENDATION,
            revision=count_facts([*its_rows, *decided[id_]], events[id_]),
            proposed=advice.text,
            recommendation=advice,
            decisions=decisions,
            subject_id=advice.subject_id,
            warnings=_baseline_warnings(connection, advice, events[id_], decided=bool(decisions)),
            **_shared_fields(its_rows, events[id_], possible, waits=not decisions),
        )
        if item.state is ItemState.WAITING and id_ in withheld:
            item = replace(item, state=ItemState.WITHHELD, warnings=(_WITHHELD, *item.warnings))
        yield item


def _baseline_warnings(
    connection: "Connection", advice: Recommendation, events: Sequence[ReviewEvent], *, decided: bool
) -> tuple[Caveat, ...]:
    """A new decision is dated now, so what followed an undone one comes before it."""
    calls = [each for each in events if each.action in (Action.ADOPT, Action.DISMISS)]
    if not calls or (decided and calls[-1].undone):
        return ()
    count = count_readings_since(connection, advice, calls[-1 if decided else 0].recorded_at)
    if not count:
        return ()
    readings = plural(count, "reading")
    if decided:
        message = f"Undoing this decision puts the {readings} since then into the baseline of the next one."
        return (Caveat(code="undo_moves_readings", message=message),)
    message = (
        f"The {readings} since the undone decision will count in the baseline of a new one, not as its result. "
        "Undo any outcome that should not."
    )
    return (Caveat(code="readings_in_baseline", message=message),)


def _load_pairs(
    connection: "Connection", rows: dict[str, list[Row]], reviewer: str | None
) -> Iterable[ReviewItem]:
    events, behind = (
        load_events_by_item(connection, ItemKind.PAIR, rows),
        rulings.load_rulings(connection, rows),
    )
    rules = load_rules_in_force(connection, {id_: its_rows[-1]["group"] for id_, its_rows in rows.items()})
    unfixed = {each.name for each in rules.values() if not each.words}
    used = {group: load_offered_words(connection, group) for group in unfixed}
    actions = {
        policy: load_in_force(connection, policies.require_head(connection, policy)).actions()
        for policy in {each.policy for each in behind.values()}
    }
    for id_, its_rows in rows.items():
        ruling = behind.get(id_)
        words = {*used.get(rules[id_].name, ()), *(actions[ruling.policy] if ruling else ())}
        yield _pair_item(its_rows, ruling, events[id_], rules[id_], words, reviewer)


def _pair_item(
    rows: Sequence[Row],
    ruling: StoredRuling | None,
    events: Sequence[ReviewEvent],
    rules: ReviewRules,
    used_words: Collection[str],
    reviewer: str | None,
) -> ReviewItem:
    pair: JudgmentPair = to_record(Kind.PAIRS, rows[-1])
    unjudged = not (pair.human_judgment or pair.resolution or pair.auto_accepted)
    opinions = open_opinions(events) if unjudged else []
    # Undoing a call does not make its author forget what they were then shown.
    has_answered = any(
        each.action in CALLS_ON_PAIRS and same_name(each.recorded_by, reviewer) for each in events
    )
    blind = bool(rules.blind) and unjudged and not has_answered
    may_call = unjudged and not any(same_name(each.recorded_by, reviewer) for each in opinions)
    possible = {
        Action.JUDGE: may_call and blind,
        Action.AFFIRM: may_call and not blind and bool(pair.engine_judgment),
        Action.OVERRIDE: may_call and not blind,
        Action.COULD_NOT_CONFIRM: may_call,
        Action.OUTCOME: not pair.later_outcome,
    }
    origin, reason = _origin_of(ruling)
    own = () if blind else (pair.engine_judgment or "", pair.later_outcome or "")
    words = {*used_words, *(each for each in own if len(each) <= LONGEST_WORD)}
    skipped = rules.skip_with_outcome and pair.later_outcome
    return ReviewItem(
        kind=ItemKind.PAIR,
        origin=origin,
        revision=count_facts(rows, events),
        proposed=pair.engine_judgment,
        current=ruling.state_before if ruling and ruling.evidence else None,
        reason=reason,
        pair=pair,
        ruling=ruling,
        subject_id=ruling.entity_id if ruling else None,
        choices=rules.words or tuple(sorted((each for each in words if not is_blank(each)), key=_by_letters)),
        blind=blind,
        opinions=len(opinions),
        fixed_words=bool(rules.words),
        needs_two=unjudged and (bool(opinions) or _lot_of(rows[0]["id"]) < (rules.second_opinions or 0)),
        **_shared_fields(rows, events, possible, waits=unjudged and not skipped),
    )


def _by_letters(word: str) -> tuple[str, str]:
    return word.casefold(), word


def _lot_of(pair_id: str) -> float:
    """Return a number from 0 up to 1 that is as good as random, and that no reviewer's call can change."""
    return int.from_bytes(hashlib.sha256(f"second opinion:{pair_id}".encode()).digest()[:6]) / 2**48


def _origin_of(ruling: StoredRuling | None) -> tuple[Origin, str | None]:
    if ruling is not None and ruling.outcome is Outcome.HOLD:
        return Origin.HOLD, ruling.reason
    if ruling is not None and ruling.audited:
        return Origin.AUDIT, _DRAWN_FOR_AUDIT
    return Origin.PAIR, None


def _shared_fields(
    rows: Sequence[Row], reviews: Sequence[ReviewEvent], possible: dict[Action, bool], *, waits: bool
) -> dict[str, Any]:
    stands = rows[-1]["reason"] is None
    state = ItemState.WAITING if waits else ItemState.SETTLED
    return {
        "id": rows[0]["id"],
        "queued_at": rows[0]["recorded_at"],
        "state": state if stands else ItemState.RETRACTED,
        "actions": (*(action for action, allowed in possible.items() if allowed and stands), Action.NOTE),
        "events": tuple(reviews),
    }
