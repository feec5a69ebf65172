"""Every table of the ledger. Importing this package fills `metadata`."""

from advice_ledger.store.tables import gate, grades, records, reviews, service
from advice_ledger.store.tables.base import metadata
from advice_ledger.store.tables.search import SEARCH_TABLE_NAMES

TABLE_NAMES = frozenset({*metadata.tables, *SEARCH_TABLE_NAMES})

__all__ = ["TABLE_NAMES", "gate", "grades", "metadata", "records", "reviews", "service"]
