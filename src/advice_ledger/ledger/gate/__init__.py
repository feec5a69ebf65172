"""The gate, through the ledger."""

from advice_ledger.ledger.gate.learning import LearningMethods
from advice_ledger.ledger.gate.proposals import ProposalMethods
from advice_ledger.ledger.gate.rulings import RulingMethods
from advice_ledger.ledger.gate.status import PolicyStatus
from advice_ledger.stored.gate import StoredRuling

__all__ = ["LedgerGate", "PolicyStatus", "StoredRuling"]


class LedgerGate(LearningMethods, ProposalMethods, RulingMethods):
    """Stored policies, rulings on entities, their reviews, and certificates learned from those."""
