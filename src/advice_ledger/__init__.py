"""Log advice, decisions and outcomes, and find out whether the advice worked.

The names here, in `advice_ledger.track_record` and in `advice_ledger.gate` are public. Other modules are not.
"""

import lazy_loader

__version__ = "0.1.0"

# `__init__.pyi` lists the names. They load on first use, so the pure functions and `--help` need no database library.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("gate", "track_record")]
