"""The use cases: each loads from the store, calls pure functions, and saves. `Ledger` gathers them."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from advice_ledger.ledger.ledger import Ledger as Ledger
else:
    # A command that needs one use case does not wait for the rest to load.
    __getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"ledger": ["Ledger"]})
