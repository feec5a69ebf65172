"""Results that take a pass over a large ledger. A page shows the last one at once, and then asks for a new one."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

# A result over fewer records than this is quick to compute, so it is never kept.
LARGE = 10_000
# The change token does not hear of every write, such as a reading that is not graded yet.
LIFETIME = timedelta(minutes=1)
_MOST_KEYS = 32


class Computed(NamedTuple):
    value: Any
    token: str
    at: datetime
    large: bool

    def is_current(self, token: str) -> bool:
        return self.token == token and datetime.now(UTC) - self.at < LIFETIME


@dataclass(slots=True)
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    kept: Computed | None = None


class Memo:
    """Keys hold what visitors typed, so only the latest few are remembered."""

    def __init__(self) -> None:
        self._slot: Callable[[Hashable], _Slot] = lru_cache(_MOST_KEYS)(lambda _key: _Slot())

    def last(self, key: Hashable) -> Computed | None:
        return self._slot(key).kept

    def current(
        self, key: Hashable, token: str, compute: Callable[[], Any], size_of: Callable[[Any], int]
    ) -> Computed:
        """`token` must be read first, so that a write during `compute` makes its result out of date."""
        slot = self._slot(key)
        # Pages that hear of one change together share one computation.
        with slot.lock:
            if slot.kept and slot.kept.is_current(token):
                return slot.kept
            value = compute()
            computed = Computed(value, token, datetime.now(UTC), size_of(value) >= LARGE)
            slot.kept = computed if computed.large else None
            return computed
