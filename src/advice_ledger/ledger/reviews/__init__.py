"""Reviews."""

from advice_ledger.ledger.context import HasContext


class LedgerReviews(HasContext):
    """Reviews."""
