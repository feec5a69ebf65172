"""Results that take a pass over a large ledger. A page shows the last one at once, and then asks for a new one."""

import threading
from collections.abc import Callable, Hashable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

# A result over fewer records than this is quick to compute, so it is never kept.
LARGE = 10_000
# The change token does not hear of every write, such as a reading that is not graded yet.
LIFETIME = timedelta(minutes=1)


class Computed(NamedTuple):
    value: Any
    token: str
    at: datetime
    large: bool

    def is_current(self, token: str) -> bool:
        return self.token == token and datetime.now(UTC) - self.at < LIFETIME


class Memo:
    """Nothing is evicted, so keys must come from a fixed set, never from what a visitor typed."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Computed] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def last(self, key: Hashable) -> Computed | None:
        return self._kept.get(key)

    def current(
        self, key: Hashable, token: str, compute: Callable[[], Any], size_of: Callable[[Any], int]
    ) -> Computed:
        """`token` must be read first, so that a write during `compute` makes its result out of date."""
        # Pages that hear of one change together share one computation.
        with self._locks.setdefault(key, threading.Lock()):
            if (kept := self.last(key)) and kept.is_current(token):
                return kept
            value = compute()
            computed = Computed(value, token, datetime.now(UTC), size_of(value) >= LARGE)
            if computed.large:
                self._kept[key] = computed
            else:
                self._kept.pop(key, None)
            return computed
