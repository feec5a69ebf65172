"""The review queue: open recommendations and unjudged pairs, and what people say about them."""

from advice_ledger.ledger.reviews.items import ItemState, Origin, ReviewItem
from advice_ledger.ledger.reviews.queue import QueueMethods, RecentReview, ReviewPage, WaitingCounts
from advice_ledger.ledger.reviews.samples import SampleMethods
from advice_ledger.ledger.reviews.submissions import SubmissionMethods
from advice_ledger.ledger.reviews.team import TeamMethods
from advice_ledger.store.review_queue import QueueFilter
from advice_ledger.store.reviews import WHAT_WAS_DONE, Action, ItemKind, ReviewEvent

__all__ = [
    "WHAT_WAS_DONE",
    "Action",
    "ItemKind",
    "ItemState",
    "LedgerReviews",
    "Origin",
    "QueueFilter",
    "RecentReview",
    "ReviewEvent",
    "ReviewItem",
    "ReviewPage",
    "WaitingCounts",
]


class LedgerReviews(QueueMethods, SampleMethods, SubmissionMethods, TeamMethods):
    """What waits for a person, and the calls that people have made. The reviewer is the ledger's actor."""
