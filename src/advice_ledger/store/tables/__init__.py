"""Every table of the ledger. Importing this package fills `metadata`."""

from advice_ledger.store.tables import (
    answers,
    changes,
    events,
    gate,
    grades,
    records,
    reviews,
    samples,
    service,
    sync,
    trials,
)
from advice_ledger.store.tables.base import metadata

__all__ = [
    "answers",
    "changes",
    "events",
    "gate",
    "grades",
    "metadata",
    "records",
    "reviews",
    "samples",
    "service",
    "sync",
    "trials",
]
