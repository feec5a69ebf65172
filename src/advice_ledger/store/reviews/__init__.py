"""Repositories for the review queue."""

from advice_ledger.store.reviews.events import erase_orphaned_reviews

__all__ = ["erase_orphaned_reviews"]
