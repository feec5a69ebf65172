"""Reading the queue, one item, and recent reviews."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from advice_ledger.errors import InvalidValueError
from advice_ledger.ledger.context import HasContext
from advice_ledger.ledger.reviews.items import ReviewItem, load_items, require_item
from advice_ledger.results import Result
from advice_ledger.store.reviews import changes, events, waiting
from advice_ledger.store.reviews.events import ItemKind, ReviewEvent
from advice_ledger.text import show
from advice_ledger.values import check_id, check_integer, check_text, check_word

if TYPE_CHECKING:
    from sqlalchemy import Connection

MAX_PAGE_SIZE = 1000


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


class BrowsingMethods(HasContext):
    def queue(
        self, *, kind: ItemKind | str | None = None, after: str | None = None, limit: int = 50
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
                ids = waiting.load_ids(connection, each, after=start, limit=room + 1)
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
                pairs=waiting.count(each, ItemKind.PAIR, up_to=cap),
                recommendations=waiting.count(each, ItemKind.RECOMMENDATION, up_to=cap),
                cap=cap,
            )
        )

    def item(self, kind: ItemKind | str, id: str) -> ReviewItem:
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
            found = events.load_recent(connection, reviewer=reviewer, after=after, limit=limit)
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
        return self._context.database.read(changes.load_token)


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
