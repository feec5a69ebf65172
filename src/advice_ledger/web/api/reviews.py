"""The review queue, and the events that reviewers append."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import SkipValidation

from advice_ledger.ledger.reviews import Action, ItemKind, RecentReview, ReviewItem, WaitingCounts
from advice_ledger.web.access import Reading, Writing
from advice_ledger.web.api.shapes import (
    DEFAULT_PAGE_SIZE,
    After,
    Arguments,
    Limit,
    Page,
    answer,
    answer_page,
    from_body,
)

router = APIRouter(prefix="/reviews", tags=["reviews"])


@dataclass(frozen=True, kw_only=True)
class Review:
    """`action` is one of the item's `actions`, and `revision` the item's when it was last read."""

    kind: ItemKind
    id: str
    action: Action
    revision: int
    value: str | None = None
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class Undo:
    """`revision` is that of the event's item when it was last read."""

    event_id: str
    revision: int
    note: str | None = None


@router.get("/queue", response_model=Page[ReviewItem])
def list_queue(
    ledger: Reading,
    kind: Annotated[ItemKind | None, SkipValidation] = None,
    after: After = None,
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Response:
    """Return what waits for a person: holds, then audits, other unjudged pairs, and open recommendations."""
    return answer(ledger.reviews.queue(kind=kind, after=after, limit=limit))


@router.get("/counts", response_model=WaitingCounts)
def count_queue(ledger: Reading) -> Response:
    """Count what waits, up to `cap` of each kind."""
    return answer(ledger.reviews.counts())


@router.get("/items/{kind}/{id:ledger_id}", response_model=ReviewItem)
def get_review_item(ledger: Reading, kind: SkipValidation[ItemKind], id: str) -> Response:
    """Return an item with its revision and its events, whether or not it still waits."""
    return answer(ledger.reviews.item(kind, id))


@router.get("/events", response_model=Page[RecentReview])
def list_reviews(
    ledger: Reading, reviewer: str | None = None, after: After = None, limit: Limit = DEFAULT_PAGE_SIZE
) -> Response:
    """Return reviews, newest first, each with its item as it is now."""
    return answer_page(
        partial(ledger.reviews.recent, reviewer=reviewer), lambda each: each.event.id, after, limit
    )


@router.post("/events", response_model=ReviewItem)
def submit_review(ledger: Writing, review: Annotated[Arguments, from_body(Review)]) -> Response:
    """Review an item, and return it as it now is. If it has changed since, answer 409 with `stale_review`."""
    return answer(ledger.reviews.submit(**review))


@router.post("/undos", response_model=ReviewItem)
def undo_review(ledger: Writing, undo: Annotated[Arguments, from_body(Undo)]) -> Response:
    """Take a review back by a further event, and return its item as it now is."""
    return answer(ledger.reviews.undo(**undo))
