"""The gate, through the ledger."""

from advice_ledger.ledger.gate.configuring import PolicyMethods, PolicyStatus
from advice_ledger.ledger.gate.deciding import DecidingMethods
from advice_ledger.ledger.gate.reviewing import ReviewingMethods
from advice_ledger.store.gate.rulings import StoredRuling

__all__ = ["LedgerGate", "PolicyStatus", "StoredRuling"]


class LedgerGate(PolicyMethods, DecidingMethods, ReviewingMethods):
    """Stored policies, rulings on entities, their reviews, and settings learned from those."""
