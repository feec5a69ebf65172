"""What a reviewer reads: the queue, one item with what may be done to it, and recent reviews."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypedDict, Unpack

from advice_ledger.analysis.words import same_name
from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.reviews.blind import as_seen, is_veiled, require_in_reach
from advice_ledger.ledger.reviews.items import ReviewItem, load_items, require_item
from advice_ledger.results import Result
from advice_ledger.store import changes
from advice_ledger.store.grades.search import terms_of
from advice_ledger.store.review_queue import (
    Place,
    QueueFilter,
    count_awaiting_opinion,
    count_reviewed,
    count_waiting,
    load_waiting,
    require_known,
)
from advice_ledger.store.reviews import WHAT_WAS_DONE, ItemKind, ItemKindLike, ReviewEvent, load_recent_events
from advice_ledger.text import show
from advice_ledger.values import (
    canonical_json,
    check_boolean,
    check_id,
    check_integer,
    check_name,
    check_text,
    check_word,
    convert,
)

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_PAGE_SIZE = 1000
_MAX_CAP = 2**31 - 1
_MAX_SEARCH_WORDS = 20
_TURN = "turn"


class QueueFilters(TypedDict, total=False):
    """The keyword arguments that narrow the queue. Advice has a source, and none of the others."""

    source: str | None
    group: str | None
    policy: str | None
    sample: str | None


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
class ReviewProgress(Result):
    """Of those `waiting`, some are `awaiting_opinion`: they have a call, and need another person's.

    If `capped`, counting stopped early, and there are at least this many.
    """

    reviewed: int
    waiting: int
    awaiting_opinion: int
    capped: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class RecentReview(Result):
    """An event, and its item as it is now, with the revision that an undo or an outcome needs."""

    event: ReviewEvent
    item: ReviewItem


class QueueMethods(HasContext):
    @property
    def reviewer(self) -> str | None:
        """The name that reviews are recorded under."""
        return self._context.actor

    def queue(
        self,
        *,
        kind: ItemKindLike | None = None,
        after: str | None = None,
        before: str | None = None,
        limit: int = 50,
        **filters: Unpack[QueueFilters],
    ) -> ReviewPage:
        """Return a page of what waits for you: samples, rulings, other unjudged pairs, and open advice.

        A sample is in the order of its draw. Holds and audits take turns, each oldest first, unless one of
        their policies is blind: they are then shuffled. Rulings from before a break come after the others, until
        their policy is certified again. The rest are in id order. With `before`, the page runs backwards from there.
        """
        wanted, start = check_filters(filters, kind), check_start(after, before)
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)
        actor = self._context.actor

        def work(connection: "Connection") -> ReviewPage:
            require_known(connection, wanted)
            places = load_waiting(
                connection, wanted, reviewer=actor, start=start, backwards=before is not None, limit=limit + 1
            )
            items = load_items(
                connection, [each.key for each in places[:limit]], self._context.stamp()
            ).values()
            return ReviewPage(
                items=tuple(as_seen(each, actor) for each in items),
                next=cursor_of(places[limit - 1]) if places[limit:] else None,
            )

        return self._context.database.read(work, consistent=True)

    def counts(self, *, cap: int = 1000, **filters: Unpack[QueueFilters]) -> WaitingCounts:
        """Count what waits, up to `cap` of each kind."""
        wanted, cap = check_filters(filters), check_integer(cap, "cap", minimum=1, maximum=_MAX_CAP)

        def work(connection: "Connection") -> WaitingCounts:
            require_known(connection, wanted)
            pairs, advice = (count_waiting(connection, kind, wanted, up_to=cap) for kind in ItemKind)
            return WaitingCounts(pairs=pairs, recommendations=advice, cap=cap)

        return self._context.database.read(work)

    def progress(
        self, *, kind: ItemKindLike | None = None, cap: int = 100_000, **filters: Unpack[QueueFilters]
    ) -> ReviewProgress:
        """Count what has been reviewed and what still waits, up to `cap` of each kind."""
        wanted, cap = check_filters(filters, kind), check_integer(cap, "cap", minimum=1, maximum=_MAX_CAP)

        def work(connection: "Connection") -> ReviewProgress:
            require_known(connection, wanted)
            reviewed = [count_reviewed(connection, each, wanted, up_to=cap) for each in wanted.kinds]
            waiting = [count_waiting(connection, each, wanted, up_to=cap) for each in wanted.kinds]
            return ReviewProgress(
                reviewed=sum(reviewed),
                waiting=sum(waiting),
                awaiting_opinion=count_awaiting_opinion(connection, wanted, up_to=cap),
                capped=cap in (*reviewed, *waiting),
            )

        return self._context.database.read(work, consistent=True)

    def item(self, kind: ItemKindLike, id: str) -> ReviewItem:
        """Return a `recommendation` or a `pair` with its reviews, whether or not it still waits."""
        checked, id, context = check_word(kind, "kind", ItemKind), check_id(id, "id"), self._context
        item = context.database.read(
            lambda each: require_in_reach(each, require_item(each, checked, id, context.stamp()), context),
            consistent=True,
        )
        return as_seen(item, context.actor)

    def recent(
        self,
        *,
        reviewer: str | None = None,
        search: str | None = None,
        undoable: bool = False,
        after: str | None = None,
        limit: int = 50,
    ) -> list[RecentReview]:
        """Return reviews, newest first. For the next page, pass the last event's id as `after`.

        Each word of `search` must be in the review, its reviewer's name, or its item's id, case or advice.
        `undoable` leaves out undos and what they undid.
        """
        reviewer = None if reviewer is None else check_id(reviewer, "reviewer")
        terms = [] if search is None else terms_of(check_name(search, "search"))
        if len(terms) > _MAX_SEARCH_WORDS:
            raise InvalidValueError(f"search takes at most {_MAX_SEARCH_WORDS} words", field="search")
        undoable = check_boolean(undoable, "undoable")
        after = None if after is None else check_id(after, "after")
        limit = check_integer(limit, "limit", minimum=1, maximum=MAX_PAGE_SIZE)
        if self._context.queue_only:
            if reviewer is not None and not same_name(reviewer, self.reviewer):
                return []
            reviewer = self.reviewer
        load = partial(load_recent_events, reviewer=reviewer, terms=terms, undoable=undoable, limit=limit)

        def work(connection: "Connection") -> list[RecentReview]:
            found: list[RecentReview] = []
            events = load(connection, after=after)
            while events:
                found += [each for each in self._as_seen(connection, events) if _may_match(each, terms)]
                events = load(connection, after=events[-1].id) if len(found) < limit == len(events) else []
            return found[:limit]

        return self._context.database.read(work, consistent=True)

    def _as_seen(self, connection: "Connection", events: Sequence[ReviewEvent]) -> list[RecentReview]:
        items = load_items(connection, {(each.kind, each.item_id) for each in events}, self._context.stamp())
        seen = (as_seen(item, self._context.actor) for item in items.values())
        by_id = {event.id: RecentReview(event=event, item=item) for item in seen for event in item.events}
        return [by_id[each.id] for each in events]

    def change_token(self) -> str:
        """Return a value that changes when any process reviews, queues or settles an item, or saves a snapshot.

        It is cheap enough to poll, in a ledger of any size. Compare it for equality only.
        """
        return self._context.database.read(changes.load_change_token)


def _may_match(review: RecentReview, terms: Sequence[str]) -> bool:
    """A match on what is hidden would give it away."""
    event, item = review.event, review.item
    if not (item.pair and is_veiled(item)):
        return True
    said = (event.action, WHAT_WAS_DONE[event.action], event.value, event.note, event.recorded_by)
    case = (item.id, item.subject_id, item.origin, item.pair.group, item.pair.source)
    parts = (*said, "undone" if event.undone else "", *case, canonical_json(item.pair.metadata))
    shown = " ".join(filter(None, parts)).casefold()
    return all(term.casefold() in shown for term in terms)


def check_filters(filters: QueueFilters, kind: ItemKindLike | None = None) -> QueueFilter:
    return convert(QueueFilter, {**filters, "kind": kind}, "the queue's filter")


def cursor_of(place: Place) -> str:
    return ":".join(place.key) if place.other is None else f"{_TURN}:{place.id}:{place.other}"


def check_start(after: object, before: object) -> Place | None:
    if after is not None and before is not None:
        raise InvalidValueError("give after or before, not both", field="before")
    cursor, field = (after, "after") if before is None else (before, "before")
    if cursor is None:
        return None
    name, _, id_ = check_text(cursor, field).partition(":")
    if name == _TURN:
        return Place(ItemKind.PAIR, *id_.split(":", 1))
    if name not in list(ItemKind):
        message = f"{field} must be the `next` of an earlier page, or KIND:ID, not {show(cursor)}"
        raise InvalidValueError(message, field=field)
    return Place(ItemKind(name), id_)
