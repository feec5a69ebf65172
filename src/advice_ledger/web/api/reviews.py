"""The review queue, and the events that reviewers append."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import SkipValidation

from advice_ledger.analysis.agreement import ReviewerAgreement
from advice_ledger.ledger.reviews import (
    Action,
    ItemKind,
    QueueFilter,
    RecentReview,
    ReviewItem,
    WaitingCounts,
)
from advice_ledger.ledger.reviews.blind import having_looked
from advice_ledger.ledger.reviews.queue import ReviewProgress
from advice_ledger.ledger.reviews.team import LEASE_SECONDS
from advice_ledger.stored.reviews import ReviewRules
from advice_ledger.web.access import CurrentVisitor, Reading, Scope, Writing, open_to
from advice_ledger.web.api.shapes import (
    DEFAULT_PAGE_SIZE,
    After,
    Arguments,
    Items,
    Limit,
    Page,
    answer,
    answer_page,
    from_body,
    from_query,
)

router = APIRouter(prefix="/reviews", tags=["reviews"])


@dataclass(frozen=True, kw_only=True)
class Review:
    """`action` is `judge` or one of the item's `actions`, and `revision` the item's when it was last read."""

    kind: ItemKind
    id: str
    action: Action
    revision: int
    value: str | None = None
    note: str | None = None
    new_word: bool = False


@dataclass(frozen=True, kw_only=True)
class Undo:
    """`revision` is that of the event's item when it was last read."""

    event_id: str
    revision: int
    note: str | None = None


@dataclass(frozen=True, kw_only=True)
class NextItem:
    """`after` and `before` are `KIND:ID`. People who share a token, or have none, each need a `desk`."""

    source: str | None = None
    group: str | None = None
    policy: str | None = None
    sample: str | None = None
    kind: ItemKind | None = None
    after: str | None = None
    before: str | None = None
    desk: str | None = None
    seconds: int = LEASE_SECONDS


@dataclass(frozen=True, kw_only=True)
class LeasedItem:
    """`item` is null if nothing is free."""

    item: ReviewItem | None


@dataclass(frozen=True, kw_only=True)
class Release:
    kind: ItemKind
    id: str
    desk: str | None = None


@dataclass(frozen=True, kw_only=True)
class Lease(Release):
    seconds: int = LEASE_SECONDS


@dataclass(frozen=True, kw_only=True)
class LeaseChange:
    done: bool


@dataclass(frozen=True, kw_only=True)
class RulesChange:
    """Name one group, policy or sample, or none for all pairs. What is left out stays, unless you `reset`."""

    group: str | None = None
    policy: str | None = None
    sample: str | None = None
    words: list[str] | None = None
    blind: bool | None = None
    second_opinions: float | None = None
    skip_with_outcome: bool | None = None
    reset: bool = False


Filters = Annotated[Arguments, from_query(QueueFilter)]
FiltersOfAnyKind = Annotated[Arguments, from_query(QueueFilter, without=["kind"])]


@router.get("/queue", response_model=Page[ReviewItem])
@open_to(Scope.REVIEW)
def list_queue(
    ledger: Reading,
    filters: FiltersOfAnyKind,
    kind: Annotated[
        ItemKind | None, SkipValidation
    ] = None,  # first, as in clients that were generated earlier
    after: After = None,
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Response:
    """Return what waits for you: samples, holds, audits, other unjudged pairs, and open recommendations."""
    return answer(ledger.reviews.queue(kind=kind, after=after, limit=limit, **filters))


@router.get("/counts", response_model=WaitingCounts)
@open_to(Scope.REVIEW)
def count_queue(ledger: Reading, filters: FiltersOfAnyKind) -> Response:
    """Count what waits, up to `cap` of each kind."""
    return answer(ledger.reviews.counts(**filters))


@router.get("/items/{kind}/{id:ledger_id}", response_model=ReviewItem)
@open_to(Scope.REVIEW)
def get_review_item(ledger: Reading, kind: SkipValidation[ItemKind], id: str) -> Response:
    """Return an item with its revision and its events, whether or not it still waits."""
    return answer(ledger.reviews.item(kind, id))


@router.get("/events", response_model=Page[RecentReview])
@open_to(Scope.REVIEW)
def list_reviews(
    ledger: Reading,
    reviewer: str | None = None,
    search: str | None = None,
    after: After = None,
    limit: Limit = DEFAULT_PAGE_SIZE,
) -> Response:
    """Return reviews, newest first, each with its item as it is now."""
    return answer_page(
        partial(ledger.reviews.recent, reviewer=reviewer, search=search),
        lambda each: each.event.id,
        after,
        limit,
    )


@router.post("/events", response_model=ReviewItem)
@open_to(Scope.REVIEW)
def submit_review(
    ledger: Writing, visitor: CurrentVisitor, review: Annotated[Arguments, from_body(Review)]
) -> Response:
    """Review an item, and return it as it now is. If it has changed since, answer 409 with `stale_review`.

    Only an answer with a `review` token is stored as blind, since any other can read the engine's call.
    """
    reviewer = ledger if visitor.scope is Scope.REVIEW else having_looked(ledger)
    return answer(reviewer.reviews.submit(**review))


@router.post("/undos", response_model=ReviewItem)
@open_to(Scope.REVIEW)
def undo_review(ledger: Writing, undo: Annotated[Arguments, from_body(Undo)]) -> Response:
    """Take a review back by a further event, and return its item as it now is."""
    return answer(ledger.reviews.undo(**undo))


@router.post("/next", response_model=LeasedItem)
@open_to(Scope.REVIEW)
def lease_next_item(ledger: Writing, wanted: Annotated[Arguments, from_body(NextItem)]) -> Response:
    """Lease the first waiting item that nobody else has open. Until you move on, you get the same one."""
    return answer({"item": ledger.reviews.next_item(**wanted)})


@router.post("/leases", response_model=LeaseChange)
@open_to(Scope.REVIEW)
def lease_item(ledger: Writing, lease: Annotated[Arguments, from_body(Lease)]) -> Response:
    """Take or renew the lease on one item, unless someone else has it or it does not wait for you."""
    return answer({"done": ledger.reviews.lease(**lease)})


@router.post("/releases", response_model=LeaseChange)
@open_to(Scope.REVIEW)
def release_item(ledger: Writing, lease: Annotated[Arguments, from_body(Release)]) -> Response:
    """Give an item back before its lease lapses."""
    return answer({"done": ledger.reviews.release(**lease)})


@router.get("/progress", response_model=ReviewProgress)
@open_to(Scope.REVIEW)
def get_review_progress(ledger: Reading, filters: Filters) -> Response:
    """Count what has been reviewed, and what still waits."""
    return answer(ledger.reviews.progress(**filters))


@router.get("/rules", response_model=Items[ReviewRules])
def list_review_rules(ledger: Reading) -> Response:
    """Return the rules of review that have been set."""
    return answer(Items(items=ledger.reviews.rules()))


@router.post("/rules", response_model=ReviewRules)
def configure_review(ledger: Writing, change: Annotated[Arguments, from_body(RulesChange)]) -> Response:
    """Fix the words, or ask for blind review or second opinions."""
    return answer(ledger.reviews.configure(**change))


@router.get("/agreement", response_model=ReviewerAgreement)
def get_reviewer_agreement(ledger: Reading, filters: FiltersOfAnyKind) -> Response:
    """Say how well two people agree on the same pairs, and how well the engine agrees with them."""
    return answer(ledger.reviews.agreement(**filters))
