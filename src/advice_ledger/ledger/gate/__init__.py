"""The gate, through the ledger."""

from advice_ledger.ledger.gate.policies import PolicyMethods, PolicyStatus
from advice_ledger.ledger.gate.rulings import RulingMethods
from advice_ledger.store.gate.rulings import StoredRuling

__all__ = ["LedgerGate", "PolicyStatus", "StoredRuling"]


class LedgerGate(PolicyMethods, RulingMethods):
    """Stored policies, rulings on entities, their reviews, and settings learned from those."""
