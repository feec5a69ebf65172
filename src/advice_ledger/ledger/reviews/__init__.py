"""The review queue: open recommendations and unjudged pairs, and what people say about them."""

from advice_ledger.ledger.reviews.browsing import BrowsingMethods, RecentReview, ReviewPage, WaitingCounts
from advice_ledger.ledger.reviews.items import ItemState, Origin, ReviewItem
from advice_ledger.ledger.reviews.submitting import SubmittingMethods
from advice_ledger.store.reviews.events import Action, ItemKind, ReviewEvent

__all__ = [
    "Action",
    "ItemKind",
    "ItemState",
    "LedgerReviews",
    "Origin",
    "RecentReview",
    "ReviewEvent",
    "ReviewItem",
    "ReviewPage",
    "WaitingCounts",
]


class LedgerReviews(BrowsingMethods, SubmittingMethods):
    """What waits for a person, and the calls that people have made. The reviewer is the ledger's actor."""
