"""What a reviewer reads: the queue, one item with what may be done to it, and recent reviews."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from advice_ledger.errors import InvalidValueError
from advice_ledger.gate.ruling import Outcome
from advice_ledger.ledger.context import HasContext
from advice_ledger.records import Decision, JudgmentPair, Kind, Recommendation
from advice_ledger.results import Result
from advice_ledger.store import changes
from advice_ledger.store.gate import rulings
from advice_ledger.store.gate.rulings import StoredRuling
from advice_ledger.store.records import revisions
from advice_ledger.store.records.rows import Row, to_record
from advice_ledger.store.reviews import (
    Action,
    ItemKind,
    ItemKindLike,
    ReviewEvent,
    count_waiting,
    load_decision_rows,
    load_events_by_item,
    load_recent_events,
    load_waiting_ids,
)
from advice_ledger.text import show
from advice_ledger.values import check_id, check_integer, check_text, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

_DRAWN_FOR_AUDIT = "the gate acted, and this ruling was drawn at random for audit"
MAX_PAGE_SIZE = 1000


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
    found, reviews = [id_ for id_ in ids if (id_,) in rows], load_events_by_item(connection, kind, ids)
    if kind is ItemKind.PAIR:
        behind = rulings.load_rulings(connection, found)
        return {id_: _pair_item(rows[id_,], behind.get(id_), reviews[id_]) for id_ in found}
    decided = load_decision_rows(connection, found)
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


@dataclass(frozen=True, kw_only=True, slots=True)
class ReviewPage(Result):
    """Pass `next` as `after` for the page that follows. It is `None` on the last."""

    items: tuple[ReviewItem, ...]
    next: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class WaitingCounts(Result):
    """Counting stops at `cap`, so a count that equals it means that many or more."""

    pairs: int
    recommendations: int
    cap: int


@dataclass(frozen=True, kw_only=True, slots=True)
class RecentReview(Result):
    """An event, and its item as it is now, with the revision that an undo or an outcome needs."""

    event: ReviewEvent
    item: ReviewItem


class QueueMethods(HasContext):
    def queue(
        self, *, kind: ItemKindLike | None = None, after: str | None = None, limit: int = 50
    ) -> ReviewPage:
        """Return a page of what waits: holds, then audits, other unjudged pairs, and open recommendations.

        Each of those is in id order, which for the gate's rulings is oldest first.
        """
        kinds = list(ItemKind) if kind is None else [check_word(kind, "kind", ItemKind)]
        starts = {each: start for each, start in _starts(after).items() if each in kinds}
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)

        def work(connection: "Connection") -> ReviewPage:
            items: list[ReviewItem] = []
            for each, start in starts.items():
                room = limit - len(items)
                ids = load_waiting_ids(connection, each, after=start, limit=room + 1)
                items += load_items(connection, each, ids[:room]).values()
                if len(ids) > room:
                    return ReviewPage(items=tuple(items), next=f"{items[-1].kind}:{items[-1].id}")
            return ReviewPage(items=tuple(items), next=None)

        return self._context.database.read(work, consistent=True)

    def counts(self, *, cap: int = 1000) -> WaitingCounts:
        """Count what waits, up to `cap` of each kind."""
        cap = check_integer(cap, "cap", minimum=1, maximum=2**31 - 1)
        return self._context.database.read(
            lambda each: WaitingCounts(
                pairs=count_waiting(each, ItemKind.PAIR, up_to=cap),
                recommendations=count_waiting(each, ItemKind.RECOMMENDATION, up_to=cap),
                cap=cap,
            )
        )

    def item(self, kind: ItemKindLike, id: str) -> ReviewItem:
        """Return a `recommendation` or a `pair` with its reviews, whether or not it still waits."""
        checked, id = check_word(kind, "kind", ItemKind), check_id(id, "id")
        return self._context.database.read(lambda each: require_item(each, checked, id), consistent=True)

    def recent(
        self, *, reviewer: str | None = None, after: str | None = None, limit: int = 50
    ) -> list[RecentReview]:
        """Return reviews, newest first. For the next page, pass the last event's id as `after`."""
        reviewer = None if reviewer is None else check_id(reviewer, "reviewer")
        after = None if after is None else check_id(after, "after")
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)

        def work(connection: "Connection") -> list[RecentReview]:
            found = load_recent_events(connection, reviewer=reviewer, after=after, limit=limit)
            items = {
                kind: load_items(connection, kind, {each.item_id for each in found if each.kind is kind})
                for kind in ItemKind
            }
            return [RecentReview(event=each, item=items[each.kind][each.item_id]) for each in found]

        return self._context.database.read(work, consistent=True)

    def change_token(self) -> str:
        """Return a value that changes when any process reviews, queues or settles an item, or saves a snapshot.

        It is cheap enough to poll, in a ledger of any size. Compare it for equality only.
        """
        return self._context.database.read(changes.load_change_token)


def _starts(after: object) -> dict[ItemKind, str | None]:
    """Return the kinds that lie past a cursor, each with the id to start after."""
    starts: dict[ItemKind, str | None] = dict.fromkeys(ItemKind)
    if after is None:
        return starts
    name, _, id_ = check_text(after, "after").partition(":")
    for kind in ItemKind:
        if kind == name:
            return starts | {kind: id_}
        del starts[kind]
    raise InvalidValueError(f"after must be the `next` of an earlier page, not {show(after)}", field="after")
