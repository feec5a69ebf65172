"""The use cases: each loads from the store, calls pure functions, and saves. `Ledger` gathers them."""

from advice_ledger.ledger.ledger import Ledger

__all__ = ["Ledger"]
