"""An item as a reviewer sees it: the record, why it waits, what may be done, and what has been."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from advice_ledger.gate.ruling import Outcome
from advice_ledger.records import Decision, JudgmentPair, Kind, Recommendation
from advice_ledger.results import Result
from advice_ledger.store import revisions
from advice_ledger.store.gate import rulings
from advice_ledger.store.gate.rulings import StoredRuling
from advice_ledger.store.reviews import events, waiting
from advice_ledger.store.reviews.events import Action, ItemKind, ReviewEvent
from advice_ledger.store.rows import Row, to_record

if TYPE_CHECKING:
    from sqlalchemy import Connection

_DRAWN_FOR_AUDIT = "the gate acted, and this ruling was drawn at random for audit"


class Origin(StrEnum):
    """Why an item is there to review. A hold that was also drawn for audit is a hold."""

    RECOMMENDATION = "recommendation"
    HOLD = "hold"
    AUDIT = "audit"
    PAIR = "pair"


class ItemState(StrEnum):
    WAITING = "waiting"
    SETTLED = "settled"
    RETRACTED = "retracted"


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewItem(Result):
    """A recommendation or a judgment pair, with its reviews, oldest first.

    `revision` rises with every change to it, by whatever door, though not always by one. `actions` are those
    that it takes now. For a ruling, `current` is the state that its entity was in, and `reason` says why it
    is here. `decisions` are those that stand.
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


def load_items(connection: "Connection", kind: ItemKind, ids: Collection[str]) -> dict[str, ReviewItem]:
    """Return those of the items that exist, in the order given, with a fixed number of queries."""
    if not ids:
        return {}
    rows = revisions.load_rows(connection, kind.records, [(id_,) for id_ in ids])
    found, reviews = [id_ for id_ in ids if (id_,) in rows], events.load_by_item(connection, kind, ids)
    if kind is ItemKind.PAIR:
        behind = rulings.load_by_ids(connection, found)
        return {id_: _pair_item(rows[id_,], behind.get(id_), reviews[id_]) for id_ in found}
    decided = waiting.load_decision_rows(connection, found)
    return {id_: _recommendation_item(rows[id_,], decided[id_], reviews[id_]) for id_ in found}


def require_item(connection: "Connection", kind: ItemKind, id: str) -> ReviewItem:
    if (item := load_items(connection, kind, [id]).get(id)) is None:
        raise revisions.not_found(connection, kind.records, (id,))
    return item


def _recommendation_item(
    rows: Sequence[Row], decision_rows: Sequence[Row], reviews: Sequence[ReviewEvent]
) -> ReviewItem:
    advice: Recommendation = to_record(Kind.RECOMMENDATIONS, rows[-1])
    decisions = tuple(to_record(Kind.DECISIONS, row) for row in decision_rows if row["reason"] is None)
    possible = {
        Action.ADOPT: not decisions,
        Action.DISMISS: not decisions,
        Action.OUTCOME: bool(decisions and advice.check_key),
    }
    return ReviewItem(
        kind=ItemKind.RECOMMENDATION,
        origin=Origin.RECOMMENDATION,
        revision=_revision([*rows, *decision_rows], reviews),
        proposed=advice.text,
        recommendation=advice,
        decisions=decisions,
        **_shared_fields(rows, reviews, possible, waits=not decisions),
    )


def _pair_item(
    rows: Sequence[Row], ruling: StoredRuling | None, reviews: Sequence[ReviewEvent]
) -> ReviewItem:
    pair: JudgmentPair = to_record(Kind.PAIRS, rows[-1])
    waits = not (pair.human_judgment or pair.resolution or pair.auto_accepted)
    possible = {
        Action.AFFIRM: waits and bool(pair.engine_judgment),
        Action.OVERRIDE: waits,
        Action.COULD_NOT_CONFIRM: waits,
        Action.OUTCOME: not pair.later_outcome,
    }
    origin, reason = _origin_of(ruling)
    return ReviewItem(
        kind=ItemKind.PAIR,
        origin=origin,
        revision=_revision(rows, reviews),
        proposed=pair.engine_judgment,
        current=ruling.state_before if ruling else None,
        reason=reason,
        pair=pair,
        ruling=ruling,
        **_shared_fields(rows, reviews, possible, waits=waits),
    )


def _origin_of(ruling: StoredRuling | None) -> tuple[Origin, str | None]:
    if ruling is not None and ruling.outcome is Outcome.HOLD:
        return Origin.HOLD, ruling.reason
    if ruling is not None and ruling.audited:
        return Origin.AUDIT, _DRAWN_FOR_AUDIT
    return Origin.PAIR, None


def _revision(rows: Sequence[Row], reviews: Sequence[ReviewEvent]) -> int:
    """Count the facts about an item. They are only added, so no writer has a counter to keep."""
    return len(rows) + sum(row["reason"] is not None for row in rows) + len(reviews)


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
